package proxy_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"

	"toolsift/internal/config"
)

// named serves a handler as the upstream of a name.
func named(t *testing.T, name string, handler http.Handler) option {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return func(c *config.Config) {
		if _, err := c.AddUpstream(name + "=" + server.URL + "/v1"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestOneProcessServesTwoProviders(t *testing.T) {
	t.Parallel()
	gpt, claude := newModel(chatDialect{}), newModel(messagesDialect{})
	gpt.script = []turn{calling("now", `{"zone":"UTC"}`), calling("now", `{}`)}
	claude.script = []turn{calling("now", `{}`)}
	r := startAt(t, "", named(t, "openai", gpt), named(t, "anthropic", claude))

	openaiClient := openai.NewClient(openaioption.WithBaseURL(r.url+"/openai/v1"), openaioption.WithAPIKey("openai-key"), openaioption.WithHTTPClient(r.client))
	completion, err := openaiClient.Chat.Completions.New(t.Context(), openai.ChatCompletionNewParams{
		Model:    "gpt",
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("What time is it?")},
		Tools:    []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "now"})},
	})
	if err != nil || completion.Choices[0].Message.ToolCalls[0].Function.Arguments != "{}" {
		t.Fatalf("OpenAI's SDK got %+v, %v", completion, err)
	}
	message := r.post("/anthropic/v1/messages", `{"messages":[{"role":"user","content":"What time is it?"}],"tools":[{"name":"now"}]}`,
		"Authorization", "", "X-Api-Key", "anthropic-key")
	if !strings.Contains(message.body, `"name":"now"`) {
		t.Fatalf("the Messages client got %s", message.body)
	}

	if len(gpt.heard) != 2 || gpt.heard[1].header.Get("Authorization") != "Bearer openai-key" || len(claude.heard) != 1 || claude.heard[0].header.Get("X-Api-Key") != "anthropic-key" {
		t.Errorf("the upstreams heard %+v and %+v", gpt.heard, claude.heard)
	}
	for series, want := range map[string]float64{
		`toolsift_hidden_rounds_total{kind="repair",upstream="openai"}`:                        1,
		`toolsift_hidden_rounds_total{kind="repair",upstream="anthropic"}`:                     0,
		`toolsift_requests_total{outcome="answered",protocol="messages",upstream="anthropic"}`: 1,
	} {
		if got := r.metric(series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	eventually(t, "the log lines", func() bool {
		return strings.Contains(r.log.String(), `"upstream":"openai"`) && strings.Contains(r.log.String(), `"upstream":"anthropic"`)
	})
}

func TestAKeyGoesOnlyWhereItsPathSays(t *testing.T) {
	t.Parallel()
	answers := func(name string) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { rawJSON(w, name+" "+r.RequestURI) })
	}
	withRoot := start(t, answers("root"), named(t, "a", answers("a")), named(t, "b", answers("b")))
	withoutRoot := startAt(t, "", named(t, "a", answers("a")), named(t, "b", answers("b")))
	for _, test := range []struct{ target, withRoot, withoutRoot string }{
		{"/a/v1/files?x=/b/", "a /v1/files?x=/b/", "a /v1/files?x=/b/"},
		{"/b/files/x%2Fy", "b /v1/files/x%2Fy", "b /v1/files/x%2Fy"},
		{"//B/files", "b /v1/files", "b /v1/files"},
		{"/%61/files", "a /v1/files", "a /v1/files"},
		{"/v1/a/files", "root /v1/a/files", "it must begin with /a/ or /b/"},
		{"/files", "root /v1/files", "unknown_upstream"},
		{"/chat/completions", "root /v1/chat/completions", "unknown_upstream"},
		{"/ab/files", "it must begin with /v1/ or /a/ or /b/", "unknown_upstream"},
		{"/antropic/v1/messages", "unknown_upstream", "unknown_upstream"},
		{"/openai/v1/chat/completions", "unknown_upstream", "unknown_upstream"},
		{"/a/../b/files", "invalid_path", "invalid_path"},
		{"/x/../b/files", "invalid_path", "invalid_path"},
		{"/a%2Ffiles", "invalid_path", "invalid_path"},
	} {
		for r, want := range map[*rig]string{withRoot: test.withRoot, withoutRoot: test.withoutRoot} {
			_, reply := rawDial(t, r, rawPost(test.target, "{}"))
			if got := rawRead(t, reply).body; !strings.Contains(got, want) {
				t.Errorf("%s got %q, want %q", test.target, got, want)
			}
		}
	}
}

func TestAnUpstreamsNameDoesNotHideItsRoutes(t *testing.T) {
	t.Parallel()
	// The Assistants API has /threads/{id}/messages, which passes unread.
	s := newScene(t, messagesDialect{}, false)
	s.forbid()
	s.configure(named(t, "threads", s.model))
	s.add("user", aboutErasing)
	s.proxy().post("/threads/v1/messages", s.request())
	s.expectRounds(1)
}
