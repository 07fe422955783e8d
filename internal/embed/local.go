package embed

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"toolsift/internal/embed/bert"
	"toolsift/internal/embed/tokenizer"
)

// local is a model that runs in this process.
type local struct {
	folder
	version string
	weights *os.File // stays open for model
	model   *bert.Model

	// Tools have a lane of their own, so no query waits behind one.
	queries, tools lane
}

// lane holds one workspace for each pass that may run at a time.
// A workspace is nil until its first use.
type lane chan *bert.Workspace

func newLane(width int) lane {
	l := make(lane, width)
	for range width {
		l <- nil
	}
	return l
}

// pass is the texts that go through the network together.
type pass struct {
	texts  [][]int32
	places []int // of each text in the caller's list
	tokens int
}

func (l *local) Version() string { return l.version }

func (l *local) EmbedQueries(ctx context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	for p := range l.passes(texts) {
		if err := l.run(ctx, l.queries, p, vectors); err != nil {
			return nil, err
		}
	}
	return vectors, nil
}

func (l *local) EmbedTools(ctx context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(cap(l.tools))
	for p := range l.passes(texts) {
		group.Go(func() error { return l.run(running, l.tools, p, vectors) })
		if running.Err() != nil {
			break
		}
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	return vectors, nil
}

// passes tokenizes texts as it goes, and packs the readable ones into passes
// that fit a workspace.
func (l *local) passes(texts []string) iter.Seq[pass] {
	return func(yield func(pass) bool) {
		var p pass
		for place, text := range texts {
			ids := l.encode(text)
			if !l.tokenizer.Readable(ids) {
				continue
			}
			if p.tokens+len(ids) > l.maxTokens {
				if !yield(p) {
					return
				}
				p = pass{}
			}
			p = pass{append(p.texts, ids), append(p.places, place), p.tokens + len(ids)}
		}
		if p.tokens > 0 {
			yield(p)
		}
	}
}

func (l *local) encode(text string) []int32 {
	// sentence-transformers also trims a text before its tokenizer sees it.
	text = strings.TrimSpace(tokenizer.Head(text, l.maxTokens))
	if l.lowercase {
		text = strings.ToLower(text)
	}
	return l.tokenizer.Encode(text, l.maxTokens)
}

// run waits for a workspace of the lane, and fills in the vectors of a pass.
func (l *local) run(ctx context.Context, lane lane, p pass, vectors [][]float32) error {
	var w *bert.Workspace
	select {
	case w = <-lane:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { lane <- w }()
	if w == nil {
		w = l.model.NewWorkspace(l.maxTokens)
		w.Background = lane == l.tools
	}
	pooled, err := w.Encode(ctx, p.texts)
	if err != nil {
		return err
	}
	for i, vector := range pooled {
		if !normalize(vector) {
			return errors.New("the embedding model's weights are damaged: a vector has no finite length")
		}
		vectors[p.places[i]] = vector
	}
	return nil
}
