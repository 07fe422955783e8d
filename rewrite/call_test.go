package rewrite

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// unionTypes returns the type names that a union in one of the official Go SDKs
// can hold, which are the cases of its AsAny method.
func unionTypes(t *testing.T, module, file, union string) (kinds []string) {
	t.Helper()
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		t.Fatal(err)
	}
	source, err := parser.ParseFile(token.NewFileSet(), filepath.Join(strings.TrimSpace(string(dir)), file), nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for _, declaration := range source.Decls {
		method, ok := declaration.(*ast.FuncDecl)
		if !ok || method.Name.Name != "AsAny" || method.Recv.List[0].Type.(*ast.Ident).Name != union {
			continue
		}
		for node := range ast.Preorder(method.Body) {
			if literal, ok := node.(*ast.BasicLit); ok {
				kinds = append(kinds, strings.Trim(literal.Value, `"`))
			}
		}
	}
	if len(kinds) < 2 {
		t.Fatalf("%s of %s has no union %s any more", file, module, union)
	}
	return kinds
}

// An upgrade of an SDK that brings a new type fails here, until someone has
// decided whether the application runs it.
func TestEveryTypeOfTheSDKsIsClassified(t *testing.T) {
	const openai, anthropic = "github.com/openai/openai-go/v3", "github.com/anthropics/anthropic-sdk-go/v2"
	known := func(classify func(gjson.Result) partClass) func(string) bool {
		return func(kind string) bool {
			class := classify(gjson.Parse(`{"type":"` + kind + `"}`))
			return class != unknownPart && class != unknownCall
		}
	}
	for _, union := range []struct {
		module, file, name string
		known              func(kind string) bool
	}{
		{openai, "responses/response.go", "ResponseOutputItemUnion", known(classifyItem)},
		{openai, "betaresponse.go", "BetaResponseOutputItemUnion", known(classifyItem)},
		{openai, "chatcompletion.go", "ChatCompletionMessageToolCallUnion", func(kind string) bool { return slices.Contains(chatCallTypes, kind) }},
		{anthropic, "message.go", "ContentBlockUnion", known(classifyBlock)},
		{anthropic, "betamessage.go", "BetaContentBlockUnion", known(classifyBlock)},
	} {
		for _, kind := range unionTypes(t, union.module, union.file, union.name) {
			if !union.known(kind) {
				t.Errorf("%s has the type %q, which is not classified", union.name, kind)
			}
		}
	}
}

func TestCallsReadAlikeInRepliesAndHistories(t *testing.T) {
	for _, test := range []struct {
		protocol   Protocol
		tool, part string
		want       Call // zero if the part is no call
	}{
		{Responses, "shell", `{"type":"shell_call","id":"i","call_id":"c","action":{"commands":["ls"],"timeout_ms":null},"environment":{"type":"local"}}`,
			Call{ID: "c", Name: "shell", Arguments: `{"commands":["ls"]}`, Builtin: true}},
		{Responses, "shell", `{"type":"shell_call","call_id":"c","action":{},"environment":{"type":"container_reference"}}`, Call{}},
		{Responses, "computer", `{"type":"computer_call","call_id":"c","status":"completed","action":null,"actions":[{"type":"click","keys":null}]}`,
			Call{ID: "c", Name: "computer", Arguments: `{"type":"computer_call","actions":[{"type":"click"}]}`, Builtin: true}},
		{Responses, "computer_use_preview", `{"type":"computer_call","call_id":"c","action":{"type":"wait"},"pending_safety_checks":[]}`,
			Call{ID: "c", Name: "computer_use_preview", Arguments: `{"type":"computer_call","action":{"type":"wait"}}`, Builtin: true}},
		{Responses, "tool_search", `{"type":"tool_search_call","call_id":"c","execution":"client","arguments":"maps"}`,
			Call{ID: "c", Name: "tool_search", Arguments: `{"arguments":"maps"}`, Builtin: true}},
		{Responses, "tool_search", `{"type":"tool_search_call","call_id":null,"execution":"server","arguments":{}}`, Call{}},
		{Responses, "video_read", `{"type":"video_read_call","call_id":"c","execution":"server"}`, Call{}},
		{Responses, "clock", `{"type":"clock_call","call_id":"c"}`, Call{}},
		{Responses, "web_search", `{"type":"web_search_call","action":{}}`, Call{}},
		{Responses, "x", `{"type":"teleport","call_id":"c","to":"Mars"}`, Call{ID: "c", Name: "teleport", Arguments: `{"type":"teleport","to":"Mars"}`, Unknown: true}},
		{Responses, "x", `{"type":"postcard","text":"Hello"}`, Call{}},
		{Messages, "x", `{"type":"robot_tool_use","id":"c","input":{}}`, Call{ID: "c", Name: "robot_tool_use", Arguments: `{"type":"robot_tool_use","input":{}}`, Unknown: true}},
		{Messages, "x", `{"type":"server_tool_use","id":"c","input":{}}`, Call{}},
		{Chat, "x", `{"type":"robot","id":"c","robot":{"go":1}}`, Call{ID: "c", Name: "robot", Arguments: `{"type":"robot","robot":{"go":1}}`, Unknown: true}},
	} {
		message := `{"role":"assistant","content":[` + test.part + `],"tool_calls":[` + test.part + `]}`
		request, err := test.protocol.ReadRequest([]byte(`{"tools":[{"type":"`+test.tool+`"}],"input":[`+test.part+`],"messages":[`+message+`]}`), roomy, nil)
		if err != nil {
			t.Fatal(err)
		}
		body := `{"output":[` + test.part + `],"content":[` + test.part + `],"choices":[{"message":` + message + `}]}`
		round, err := request.NewReply(ReplyOptions{HeldBytes: 1 << 20}, nil).ReadBody(body, RoundOptions{})
		if err != nil {
			t.Fatal(err)
		}
		found := map[string][]Call{"reply": round.Turns[0].Calls, "history": nil}
		for _, m := range request.Messages {
			found["history"] = append(found["history"], m.Calls...)
		}
		for where, calls := range found {
			got := append(calls, Call{})[0]
			got.wire = ""
			if got != test.want {
				t.Errorf("%s in a %s:\n got %+v\nwant %+v", test.part, where, got, test.want)
			}
		}
	}
}
