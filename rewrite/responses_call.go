package rewrite

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// builtinCall describes an output item by which the model asks the application
// to run one of the provider's built-in tools.
type builtinCall struct {
	tool string // Tool.Name of its declaration
	// action is the member that says what to do. Without one, the item itself does.
	action string
	// result is the item that tells the model that the call did not run. In it,
	// $id stands for the call's id and $text for the reason.
	result string
}

// blankImage is a PNG of one pixel. A computer call takes only a screenshot as its result.
const blankImage = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="

// builtinCalls are keyed by item type. The shapes are those of
// https://github.com/openai/openai-python/blob/main/src/openai/types/responses/response_input_item_param.py.
var builtinCalls = map[string]builtinCall{
	"shell_call": {"shell", "action",
		`{"type":"shell_call_output","call_id":$id,"output":[{"stdout":"","stderr":$text,"outcome":{"type":"exit","exit_code":1}}]}`},
	// The SDKs' types name this call by id, and the API by call_id:
	// https://github.com/openai/openai-python/pull/3923.
	"local_shell_call": {"local_shell", "action",
		`{"type":"local_shell_call_output","call_id":$id,"output":$text}`},
	"apply_patch_call": {"apply_patch", "operation",
		`{"type":"apply_patch_call_output","call_id":$id,"status":"failed","output":$text}`},
	"computer_call": {"computer", "",
		`{"type":"computer_call_output","call_id":$id,"output":{"type":"computer_screenshot","image_url":"` + blankImage + `"}}`},
	"tool_search_call": {"tool_search", "arguments",
		`{"type":"tool_search_output","call_id":$id,"execution":"client","tools":[]}`},
	"mcp_approval_request": {"mcp", "",
		`{"type":"mcp_approval_response","approval_request_id":$id,"approve":false,"reason":$text}`},
	"video_read_call": {"video_read", "",
		`{"type":"video_read_call_output","call_id":$id,"execution":"client","status":"completed","output":$text}`},
	"video_metadata_call": {"video_read", "",
		`{"type":"video_metadata_call_output","call_id":$id,"execution":"client","output":$text}`},
}

// hostedCalls are the item types of calls that the upstream runs itself.
var hostedCalls = []string{
	"clock_call", "code_interpreter_call", "file_search_call", "image_generation_call", "mcp_call",
	"multi_agent_call", "program", "web_search_call",
	"x_search_call", // xAI: https://docs.x.ai/developers/tools/overview
}

// plainItems are the item types that are neither a call nor a call's output.
var plainItems = []string{
	"additional_tools", "agent_message", "compaction", "configuration_update", "current_time_reminder",
	"item_reference", "mcp_approval_response", "mcp_list_tools", "message", "reasoning", "reasoning_deadline",
}

// classifyItem says who has to act on an item of a reply or of a history.
func classifyItem(item gjson.Result) partClass {
	kind := item.Get("type").Str
	_, builtin := builtinCalls[kind]
	switch {
	case kind == "custom_tool_call" && isXSearch(item):
		return hostedCall
	case kind == "function_call" || kind == "custom_tool_call":
		return declaredCall
	case kind == "" || strings.HasSuffix(kind, "_output") || slices.Contains(plainItems, kind):
		return plainPart
	case slices.Contains(hostedCalls, kind) || builtin && runsUpstream(item):
		return hostedCall
	case builtin:
		return builtinToolCall
	case looksLikeCall(item):
		return unknownCall
	}
	return unknownPart
}

// isXSearch reports whether a custom tool's call is a search that xAI's x_search
// has run, such as x_keyword_search. Only its id tells it from the application's.
func isXSearch(item gjson.Result) bool {
	return strings.HasPrefix(item.Get("call_id").Str, "xs_call") && strings.Contains(item.Get("name").Str, "x_")
}

// runsUpstream reports whether a built-in tool that can run on either side was
// run by the upstream. A tool search does so unless it says otherwise.
func runsUpstream(item gjson.Result) bool {
	execution := item.Get("execution").Str
	if item.Get("type").Str == "tool_search_call" && execution == "" {
		return item.Get("call_id").Str == ""
	}
	return execution == "server" || item.Get("environment.type").Str == "container_reference"
}

// isCallItem reports whether an item is a call that the application may run.
func isCallItem(item gjson.Result) bool { return classifyItem(item).isCall() }

// readCallItem reads an item of which isCallItem is true.
func readCallItem(item gjson.Result) Call {
	kind := item.Get("type").Str
	c := Call{ID: item.Get(callIDKey(kind)).Str, wire: item.Raw}
	switch classifyItem(item) {
	case declaredCall:
		c.Name, c.Namespace = item.Get("name").Str, item.Get("namespace").Str
		c.FreeText = kind == "custom_tool_call"
		c.Arguments = argumentsOf(item.Get(c.argumentsKey()))
	case builtinToolCall:
		c.Builtin, c.Name = true, builtinCalls[kind].tool
		c.Arguments = actionOf(item, builtinCalls[kind].action)
	default:
		c.Unknown, c.Name, c.Arguments = true, kind, actionOf(item, "")
	}
	return c
}

func callIDKey(kind string) string {
	if kind == "mcp_approval_request" {
		return "id"
	}
	return "call_id"
}

// nameComputerCalls gives computer calls the name of the tool's earlier
// version, if that is the one declared. Both versions yield the same item type.
func (r *Request) nameComputerCalls(messages ...Message) {
	const preview = "computer_use_preview"
	isPreview := func(t Tool) bool { return t.Name == preview }
	if !slices.ContainsFunc(r.Toolset.Tools, isPreview) && !slices.ContainsFunc(r.Inline, isPreview) {
		return
	}
	for _, m := range messages {
		for i, call := range m.Calls {
			if call.Builtin && call.Name == "computer" {
				m.Calls[i].Name = preview
			}
		}
	}
}

func (c Call) argumentsKey() string {
	if c.FreeText {
		return "input"
	}
	return "arguments"
}

// writeCallItem returns c's own item, with only what differs replaced.
func writeCallItem(c Call) string {
	if c.Unknown {
		return c.wire
	}
	item := setString(c.wire, callIDKey(gjson.Get(c.wire, "type").Str), c.ID)
	if c.Builtin {
		return item
	}
	return setString(withName(item, "namespace", c), c.argumentsKey(), c.Arguments)
}

// newCallItem returns an item for a call that arrived in none.
func newCallItem(c Call) string {
	c.wire = `{"id":"fc_` + c.ID + `","type":"function_call","status":"completed"}`
	return writeCallItem(c)
}

// resultItem returns the item that answers c. It needs only c's exported
// fields, so c may be a call that was remembered from an earlier request.
func resultItem(c Call, result string) string {
	return strings.NewReplacer("$id", quote(c.ID), "$text", quote(result)).Replace(resultTemplate(c))
}

func resultTemplate(c Call) string {
	kind := "function_call"
	switch {
	case c.FreeText:
		kind = "custom_tool_call"
	case c.Unknown:
		kind = c.Name
	case c.Builtin && builtinCalls[c.Name+"_call"].action != "":
		kind = c.Name + "_call"
	case c.Builtin:
		// The item itself is the action, so the arguments hold its type.
		kind = gjson.Get(c.Arguments, "type").Str
	}
	if builtin, ok := builtinCalls[kind]; ok {
		return builtin.result
	}
	return `{"type":` + quote(kind+"_output") + `,"call_id":$id,"output":$text}`
}
