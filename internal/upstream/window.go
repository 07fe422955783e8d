package upstream

import (
	"cmp"
	"context"
	"io"
	"math/bits"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"toolsift/internal/model"
	"toolsift/rewrite"
	"toolsift/routing"
)

const (
	// askEvery is how long a server's word on a window stands.
	askEvery = 10 * time.Minute
	// askTimeout bounds the wait for it, which delays a reply.
	askTimeout = 2 * time.Second

	// Ollama cuts a prompt that is too long without an error, so its smallest
	// default window holds until it has told its own: https://docs.ollama.com/context-length.
	ollamaPort, ollamaWindow = "11434", 4096
	// ollamaCloud runs each model with its whole window.
	ollamaCloud = "ollama.com"
)

// Answer is what a reply shows of the server that wrote it.
type Answer struct {
	Header http.Header
	Round  *rewrite.Round
	// PromptBytes is the size of the prompt, or 0 if that is unknown.
	PromptBytes int
}

// windowRoute is where a kind of server tells the window that a model runs with.
type windowRoute struct {
	path string
	// read returns 0 if the document does not tell.
	read func(doc gjson.Result, model string) int64
}

var (
	llamaCppRoute = &windowRoute{"/props", func(doc gjson.Result, _ string) int64 {
		return doc.Get("default_generation_settings.n_ctx").Int()
	}}
	vllmRoute = &windowRoute{"/v1/models", func(doc gjson.Result, model string) int64 {
		return entry(doc.Get("data"), "id", model).Get("max_model_len").Int()
	}}
	ollamaRoute = &windowRoute{"/api/ps", func(doc gjson.Result, model string) int64 {
		if !strings.Contains(model, ":") {
			model += ":latest"
		}
		return entry(doc.Get("models"), "name", model).Get("context_length").Int()
	}}
	lmStudioRoute = &windowRoute{"/api/v1/models", func(doc gjson.Result, model string) int64 {
		return entry(doc.Get("models.#.loaded_instances|@flatten"), "id", model).Get("config.context_length").Int()
	}}
)

// entry returns the object of a list whose key has a value.
func entry(list gjson.Result, key, value string) gjson.Result {
	for _, object := range list.ForEach {
		if strings.EqualFold(object.Get(key).Str, value) {
			return object
		}
	}
	return gjson.Result{}
}

// windowRoute returns nil unless an answer shows a server that is known to tell
// its window. No other upstream gets a request that its client did not make.
func (u *Upstream) windowRoute(a Answer, backend string) *windowRoute {
	if backend == "" && u.base.Scheme == "http" && a.looksCut() {
		return ollamaRoute
	}
	return windowRoutes[backend]
}

var windowRoutes = map[string]*windowRoute{model.LlamaCpp: llamaCppRoute, model.VLLM: vllmRoute, model.LMStudio: lmStudioRoute, model.Ollama: ollamaRoute}

// looksCut reports whether far fewer tokens were read than sent, and about a
// power of two. Ollama keeps a window or half of one, and has a fingerprint only on Chat.
func (a Answer) looksCut() bool {
	const least, slack = 1024, 8
	read := a.Round.Usage.Input
	if read < least-slack || 2*a.PromptBytes < 3*routing.BytesPerToken*read {
		return false
	}
	power := 1 << (bits.Len(uint(read+slack)) - 1)
	return read <= power+slack
}

// askWindow returns the window that the server tells for a model, or 0. header is
// that of the client's request, for its key.
func (u *Upstream) askWindow(ctx context.Context, route *windowRoute, model string, header http.Header) int {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	target := *u.base
	target.Path, target.RawPath = endsInVersion.ReplaceAllString(u.base.Path, "")+route.path, ""
	if route == llamaCppRoute {
		// A llama.cpp server with several models needs the name.
		target.RawQuery = strings.TrimPrefix(target.RawQuery+"&model="+url.QueryEscape(model), "&")
	}
	keys := http.Header{"Authorization": header["Authorization"], "X-Api-Key": header["X-Api-Key"]}
	response, err := u.Do(ctx, &http.Request{Method: http.MethodGet, URL: &target, Header: keys})
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	const maxBytes = 1 << 20
	doc, err := io.ReadAll(io.LimitReader(response.Body, maxBytes))
	if err != nil || response.StatusCode != http.StatusOK {
		return 0
	}
	const maxWindow = 1 << 30
	return int(min(max(route.read(gjson.ParseBytes(doc), model), 0), maxWindow))
}

// Expect takes what a request and the upstream's address show ahead of any reply. The
// request's own window holds over every other, and the server is then not asked. Ollama
// is known by its port or its protocol, and its model has a window until it has been asked.
// u is nil for a request that is only planned.
func (l *LearntQuirks) Expect(u *Upstream, r *rewrite.Request) {
	base := cmp.Or(u, &Upstream{base: &url.URL{}}).base
	if r.Window > 0 {
		l.configured.ContextWindow, l.told = r.Window, toldWindow{Window: r.Window, At: time.Now()}
	}
	if base.Port() != ollamaPort && r.Fingerprint != ollamaFingerprint {
		return
	}
	if l.Needs.Backend == "" {
		l.Recognise(model.Ollama)
	}
	if l.told.At.IsZero() && l.configured.ContextWindow == 0 && base.Hostname() != ollamaCloud {
		l.told.Window = ollamaWindow
	}
}

// AskWindow asks the server that has just answered for the model's window, if it
// is known to tell and has not lately. The model is sure to be loaded then.
func (l *LearntQuirks) AskWindow(ctx context.Context, u *Upstream, header http.Header, a Answer) {
	backend := u.backend(a, l.model)
	l.Recognise(backend)
	route := u.windowRoute(a, backend)
	if route == nil || time.Since(l.told.At) < askEvery {
		return
	}
	told := toldWindow{Window: u.askWindow(ctx, route, l.model, header), At: time.Now()}
	if ctx.Err() == nil {
		l.told = told
		l.store.records.Update(l.caller, l.key, func(record *quirkRecord) { record.Told = told })
	}
}
