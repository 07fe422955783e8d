// Package demo owns the tour that `toolsift demo` prints: an application, the
// real proxy and a scripted upstream, each on its own side of a socket. All that
// it tells is what the application and the upstream saw.
package demo

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"

	"golang.org/x/sync/errgroup"

	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/proxy"
)

// exampleTools is the catalog of an imagined company's assistant.
//
//go:embed tools.json
var exampleTools []byte

// take is a scene as it went.
type take struct {
	scene
	declared  int // tools in the application's request
	tokens    int // of that request
	rounds    []round
	delivered call
}

// Settings returns the settings of the demo's proxy, which needs no model.
func Settings() config.Config {
	settings := config.Default()
	settings.Embeddings.Enabled = false
	return settings
}

// Run plays every scene and writes what happened to out, in colour if asked.
// catalogs is a store made from Settings. Run uses only the loopback interface.
func Run(ctx context.Context, catalogs *catalog.Store, out io.Writer, colour bool) error {
	takes, err := perform(ctx, catalogs)
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, narrate(takes, colour))
	return err
}

func perform(ctx context.Context, catalogs *catalog.Store) ([]take, error) {
	var listeners [3]net.Listener
	for i := range listeners {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close()
		listeners[i] = l
	}
	api, traffic, admin := listeners[0], listeners[1], listeners[2]

	model := &upstream{rounds: map[string][]round{}}
	server := &http.Server{Handler: model}
	defer server.Close()
	go func() { _ = server.Serve(api) }() // if it fails, so does the first request

	settings := Settings()
	settings.Upstream = "http://" + api.Addr().String() + "/v1"
	sidecar := proxy.Server{Settings: settings, Catalogs: catalogs, Logger: slog.New(slog.DiscardHandler)}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return sidecar.Serve(ctx, traffic, admin) })
	var takes []take
	group.Go(func() error {
		defer stop()
		for _, s := range scenes {
			t, err := ask(ctx, "http://"+traffic.Addr().String()+"/v1", s)
			if err != nil {
				return fmt.Errorf("%q: %w", s.user, err)
			}
			t.rounds = model.played(s)
			takes = append(takes, t)
		}
		return nil
	})
	err := group.Wait()
	return takes, err
}

// ask is the application: it sends every tool, and knows nothing of toolsift.
func ask(ctx context.Context, baseURL string, s scene) (take, error) {
	var tools []json.RawMessage
	if err := json.Unmarshal(exampleTools, &tools); err != nil {
		return take{}, err
	}
	payload, err := json.Marshal(request{"scripted", []message{{Role: "user", Content: s.user}}, tools})
	if err != nil {
		return take{}, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, baseURL+"/chat/completions", bytes.NewReader(payload))
	if err != nil {
		return take{}, err
	}
	post.Close = true
	post.Header.Set("Content-Type", "application/json")
	// toolsift learns from each key's traffic, so with a key of its own a scene starts afresh.
	post.Header.Set("Authorization", "Bearer "+s.tool)
	response, err := http.DefaultClient.Do(post)
	if err != nil {
		return take{}, err
	}
	defer response.Body.Close()
	delivered, err := readCall(response)
	return take{scene: s, declared: len(tools), tokens: tokens(len(payload)), delivered: delivered}, err
}

func readCall(response *http.Response) (call, error) {
	raw, err := io.ReadAll(response.Body)
	if err != nil {
		return call{}, err
	}
	if response.StatusCode != http.StatusOK {
		return call{}, fmt.Errorf("%s: %s", response.Status, raw)
	}
	var reply completion
	if err := json.Unmarshal(raw, &reply); err != nil {
		return call{}, err
	}
	if len(reply.Choices) != 1 || len(reply.Choices[0].Message.ToolCalls) != 1 {
		return call{}, errors.New("the reply is not one tool call")
	}
	return reply.Choices[0].Message.ToolCalls[0].Function, nil
}
