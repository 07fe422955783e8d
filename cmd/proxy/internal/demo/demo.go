// Package demo owns the tour and the measurement that `toolsift demo` prints: an
// application, the real proxy and a scripted upstream, each on its own side of a
// socket. All that the tour tells is what the application and the upstream saw.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"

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
// catalogs is a store made from Settings.
func Run(ctx context.Context, catalogs *catalog.Store, out io.Writer, colour bool) error {
	takes, err := perform(ctx, catalogs)
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, narrate(takes, colour))
	return err
}

func perform(ctx context.Context, catalogs *catalog.Store) ([]take, error) {
	var takes []take
	model := &upstream{rounds: map[string][]round{}}
	err := onStage(ctx, proxy.Server{Settings: Settings(), Catalogs: catalogs}, model, func(ctx context.Context, stage stage) error {
		for _, s := range scenes {
			// toolsift learns from each key's traffic, so with a key of its own a scene starts afresh.
			answer, tokens, err := stage.ask(ctx, s.tool, []message{{Role: "user", Content: s.user}})
			if err == nil && len(answer.ToolCalls) != 1 {
				err = errors.New("the reply is not one tool call")
			}
			if err != nil {
				return fmt.Errorf("%q: %w", s.user, err)
			}
			takes = append(takes, take{s, len(stage.tools), tokens, model.played(s), answer.ToolCalls[0].Function})
		}
		return nil
	})
	return takes, err
}
