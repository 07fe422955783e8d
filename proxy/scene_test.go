package proxy_test

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

// dialect is a protocol as the vendors and their SDKs speak it. It shares no
// code with the proxy.
type dialect interface {
	fmt.Stringer
	envelope
	route(model string, stream bool) string // the path and the query

	// For the application:
	keys() (history, limit string)
	define(t tool) string
	choice(name string) string // of any tool, if name is empty
	results(calls []call, text string) []string
	readBody(t testing.TB, body string) seen
	readStream(t testing.TB, body string) seen

	// For the upstream:
	hear(request gjson.Result) heard
	body(h heard, t turn) string
	frames(h heard, t turn, deltas func(string) []string) []string
}

// dialects are those of OpenAI and Anthropic, whose bodies a case may write and read itself.
var dialects = []dialect{chatDialect{}, responsesDialect{}, messagesDialect{}}

// everyDialect is for the cases that leave the wire to the scene. The file of each further dialect adds it.
var everyDialect = slices.Clone(dialects)

// seen is a reply as the application understood it.
type seen struct {
	result
	turn
	others       []turn // the further choices
	id, openedAs string
	echo         gjson.Result // the response object
	failure      gjson.Result // the error object
	replay       []string     // what the application adds to its history
}

type tool struct{ name, description, schema string }

// flat spaces and spells the definition as no encoder would, so that a test
// notices if it is written anew.
func (t tool) flat(schemaKey string) string {
	return withField(`{"name":`+quoted(t.name)+`,  "description": `+quoted(t.description)+`, "x_price":1.50}`, schemaKey, t.schema)
}

const (
	putSchema = `{"type":"object","required":["k"],"additionalProperties":false,"properties":{"k":{"type":"string"},"n":{"type":"integer"},` +
		`"tags":{"type":"array","items":{"type":"string"}},"meta":{"type":"object"},"mode":{"enum":["fast","safe"]}}}`
	citySchema = `{"type":"object","properties":{"city":{"type":"string"},"days":{"type":"integer"}},"required":["city"]}`

	aboutWeather = "What is the weather forecast in Paris?"
	paris        = `{"city": "Paris"}`
	invented     = `{"city":"Paris","mood":"gloomy"}`
)

var putTool = tool{"put", "Store a value under a key.", putSchema}

// toolbox returns 60 tools.
func toolbox() []tool {
	tools := []tool{
		putTool,
		{"send_email", "Send an email to a recipient.", `{"type":"object","properties":{"to":{"type":"string"}},"required":["to"]}`},
		{"delete_user", "Erase a user account for good.", `{"type":"object","properties":{"user":{"type":"string"}}}`},
		{"transfer_money", "Transfer money to a payee.", `{"type":"object","properties":{"payee":{"type":"string"},"amount":{"type":"number"}}}`},
		{"now", "Tell the clock's reading.", ""},
	}
	for noun := range strings.FieldsSeq("invoice ticket album recipe vehicle lecture parcel garden museum contract podcast") {
		for verb := range strings.FieldsSeq("list create update archive rate") {
			tools = append(tools, tool{
				verb + "_" + noun, strings.Repeat(fmt.Sprintf("This will %s one %s in the %s register. ", verb, noun, noun), 4),
				`{"type":"object","properties":{"` + noun + `_id":{"type":"string"}}}`,
			})
		}
	}
	return slices.Insert(tools[:59], 30, tool{"get_weather", "Get the weather forecast for a city.", citySchema})
}

// scene is an application, the proxy and a scripted model, on one protocol.
// Its fields may be set until the first request.
type scene struct {
	*testing.T
	dialect
	stream  bool
	model   *scriptedModel
	options []option
	skills  string // the folder
	// refusals is set if the model may object to a request. Otherwise that
	// fails the test, even if the proxy recovers.
	refusals bool

	name    string   // of the model
	tools   []string // their definitions
	fields  string   // more members of the request, each after a comma
	headers []string
	history []string
	last    seen

	upstream *httptest.Server
	rig      *rig
}

// behaviours name what the proxy does.
type behaviours = map[string]func(*scene)

// play runs each behaviour in each dialect, streamed and not. Most of a scene's
// time is spent waiting, so more run at once than t.Parallel would allow.
func play(t *testing.T, table behaviours, dialects ...dialect) {
	t.Parallel()
	var group errgroup.Group
	group.SetLimit(16)
	for _, name := range slices.Sorted(maps.Keys(table)) {
		for _, d := range dialects {
			for _, form := range []string{"whole", "streamed"} {
				group.Go(func() error {
					t.Run(name+"/"+d.String()+"/"+form, func(t *testing.T) { table[name](newScene(t, d, form == "streamed")) })
					return nil
				})
			}
		}
	}
	_ = group.Wait()
}

func newScene(t *testing.T, d dialect, stream bool) *scene {
	s := &scene{T: t, dialect: d, stream: stream, model: newModel(d), name: "some-model"}
	s.declare(toolbox()...)
	s.script(turn{text: "Done."})
	s.upstream = httptest.NewServer(s.model)
	t.Cleanup(func() {
		s.upstream.Close()
		if len(s.model.refusals) > 0 && !s.refusals {
			t.Errorf("the upstream refused: %q", s.model.refusals)
		}
	})
	return s
}

// is reports whether the scene speaks a protocol. A dialect's name may go on after a dash.
func (s *scene) is(protocol string) bool { return strings.HasPrefix(s.String()+"-", protocol+"-") }

func (s *scene) path() string { return s.route(s.name, s.stream) }

func (s *scene) declare(tools ...tool) {
	s.tools = nil
	for _, t := range tools {
		s.tools = append(s.tools, s.define(t))
	}
}

func (s *scene) configure(o option) { s.options = append(s.options, o) }

func (s *scene) script(turns ...turn) {
	s.model.mu.Lock()
	defer s.model.mu.Unlock()
	s.model.script = turns
}

// asked returns the requests that the model answered.
func (s *scene) asked() []heard {
	s.model.mu.Lock()
	defer s.model.mu.Unlock()
	return slices.Clone(s.model.heard)
}

func (s *scene) latest() heard {
	s.Helper()
	asked := s.asked()
	if len(asked) == 0 {
		s.Fatalf("the upstream answered nothing; the client got %s", s.last.body)
	}
	return asked[len(asked)-1]
}

func (s *scene) proxy() *rig {
	if s.rig == nil {
		s.rig = startAt(s.T, s.upstream.URL+"/v1", s.options...)
	}
	return s.rig
}

// restart makes the next request meet a proxy that remembers nothing.
func (s *scene) restart() { s.rig = nil }

func (s *scene) request() string {
	history, _ := s.keys()
	tools := ""
	if s.tools != nil {
		tools = `, "tools": [ ` + strings.Join(s.tools, ", ") + " ]"
	}
	return s.native(fmt.Sprintf("{\n \"model\" : %q, \"seed\":1.50e3,\"stream\":%t%s,%q:%s%s}\n", s.name, s.stream, tools, history, jsonList(s.history...), s.fields))
}

func (s *scene) add(role, text string) { s.history = append(s.history, s.message(role, text)) }

// say sends the user's next message.
func (s *scene) say(text string) seen {
	s.Helper()
	s.add("user", text)
	return s.send()
}

// answer sends a result for each call of the last reply.
func (s *scene) answer(text string) seen {
	s.Helper()
	s.history = append(s.history, s.results(s.last.calls, text)...)
	return s.send()
}

func (s *scene) send() seen {
	s.Helper()
	return s.receive(s.proxy().post(s.path(), s.request(), s.headers...))
}

func (s *scene) receive(reply result) seen {
	s.Helper()
	switch {
	case reply.status != http.StatusOK:
		s.last = seen{failure: s.readFailure(reply)}
	case s.stream:
		s.last = s.readStream(s.T, reply.body)
	default:
		s.last = s.readBody(s.T, reply.body)
	}
	s.last.result, s.history = reply, append(s.history, s.last.replay...)
	return s.last
}

// follow sends the user's next message, and hands over each line of the stream as it arrives.
func (s *scene) follow(text string, arrived func(line string)) {
	s.Helper()
	s.add("user", text)
	response, err := s.proxy().open(s.Context(), http.MethodPost, s.path(), strings.NewReader(s.request()))
	if err != nil {
		s.Fatal(err)
	}
	defer response.Body.Close()
	var body strings.Builder
	lines := bufio.NewScanner(io.TeeReader(response.Body, &body))
	lines.Split(s.split)
	for lines.Buffer(nil, 1<<20); lines.Scan(); {
		arrived(legible(lines.Text()))
	}
	s.receive(result{response.StatusCode, response.Header, body.String()})
}

// direct returns what a model like the scene's says to a request without the proxy.
func (s *scene) direct(t turn) string {
	twin := newModel(s.dialect)
	twin.script, twin.deltas = []turn{t}, s.model.deltas
	_, frames := twin.answer(s.path(), s.request(), nil)
	return strings.Join(frames, "")
}

// recall puts a call and its result into the history.
func (s *scene) recall(name, args string) {
	t := turn{calls: []call{{id: fmt.Sprint("earlier_", len(s.history)), name: name, args: args}}, serial: 1000 + len(s.history)}
	s.history = slices.Concat(s.history, s.readBody(s.T, s.body(heard{}, t)).replay, s.results(t.calls, "ok"))
}

// chain replaces the history by the id of a stored reply.
func (s *scene) chain(id string) { s.history, s.fields = nil, `,"previous_response_id":`+quoted(id) }

func (s *scene) expect(holds bool, format string, args ...any) {
	s.Helper()
	if !holds {
		s.Errorf("%s\nthe client got %d: %.3000s", fmt.Sprintf(format, args...), s.last.result.status, s.last.body)
	}
}

// expectCalls takes the name and the arguments of each call that the client must have got.
func (s *scene) expectCalls(want ...string) {
	s.Helper()
	var got []string
	for _, c := range s.last.calls {
		got = append(got, strings.TrimPrefix(c.namespace+"."+c.name, "."), c.args)
	}
	s.expect(s.last.id != "" && slices.Equal(got, want), "calls: got %q, want %q", got, want)
}

func (s *scene) expectRounds(want int) {
	s.Helper()
	if got := len(s.asked()); got != want {
		s.Fatalf("%d rounds, want %d\nthe client got %d: %.3000s", got, want, s.last.result.status, s.last.body)
	}
}

// expectError accepts the status, or an error event in a stream that had begun.
func (s *scene) expectError(status int, code string) {
	s.Helper()
	inStream := s.stream && s.last.result.status == http.StatusOK
	got := cmp.Or(s.last.failure.Get("code").Str, s.last.failure.Get("type").Str)
	s.expect((inStream || s.last.result.status == status) && got == code, "want error %d %s", status, code)
}

func (s *scene) expectIn(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		s.expect(strings.Contains(legible(text), part), "%q is not in %.2000s", part, text)
	}
}

func (s *scene) expectNotIn(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		s.expect(!strings.Contains(legible(text), part), "%q is in %.2000s", part, text)
	}
}

// logged returns the log line of the last request.
func (s *scene) logged() (line gjson.Result) {
	s.Helper()
	id := s.last.header.Get("X-Toolsift-Request-Id")
	eventually(s, "the request's log line", func() bool {
		line = gjson.Get(s.rig.log.String(), `..#(msg=="request")#|#(id%"`+id+`*")`)
		return line.Exists()
	})
	return line
}

var eventHeader = http.Header{"Content-Type": {"text/event-stream"}}

func lastData(stream string) string {
	return strings.TrimSpace(stream[strings.LastIndex("\n"+stream, "\ndata:")+len("data:"):])
}

// checkEventNames requires each event to be named for its type, since SDKs dispatch on either.
func checkEventNames(t testing.TB, stream string) {
	name := ""
	for line := range strings.Lines(stream) {
		switch field, value, _ := strings.Cut(strings.TrimSpace(line), ": "); field {
		case "", "event":
			name = value
		case "data":
			if kind := gjson.Get(value, "type").Str; strings.HasPrefix(value, `{"type"`) && kind != name {
				t.Errorf("an event of type %q is named %q", kind, name)
			}
		}
	}
}
