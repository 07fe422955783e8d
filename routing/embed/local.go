package embed

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"toolsift/routing/embed/bert"
	"toolsift/routing/embed/tokenizer"
)

// local is a model that runs in this process.
type local struct {
	folder
	version string
	weights *os.File // It stays open, as the model reads word embeddings from it.
	model   *bert.Model

	// Tools have workspaces of their own, so no query waits behind one.
	queries, tools workspacePool
}

// workspacePool holds one workspace for each pass that may run at a time.
// A workspace is nil until its first use.
type workspacePool chan *bert.Workspace

func newWorkspacePool(size int) workspacePool {
	pool := make(workspacePool, size)
	for range size {
		pool <- nil
	}
	return pool
}

// batch is the texts that go through the network together.
type batch struct {
	texts   [][]int32
	indexes []int // They are the texts' positions in the caller's list.
	tokens  int
}

func (l *local) Version() string { return l.version }

func (l *local) EmbedQueries(ctx context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	for b := range l.batches(texts) {
		if err := l.run(ctx, l.queries, b, vectors); err != nil {
			return nil, err
		}
	}
	return vectors, nil
}

func (l *local) EmbedTools(ctx context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(cap(l.tools))
	for b := range l.batches(texts) {
		group.Go(func() error { return l.run(running, l.tools, b, vectors) })
		if running.Err() != nil {
			break
		}
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	return vectors, nil
}

// batches tokenizes texts as it goes, and packs the readable ones into batches
// that fit a workspace.
func (l *local) batches(texts []string) iter.Seq[batch] {
	return func(yield func(batch) bool) {
		var b batch
		for i, text := range texts {
			ids := l.encode(text)
			if !l.tokenizer.Readable(ids) {
				continue
			}
			if b.tokens+len(ids) > l.maxTokens {
				if !yield(b) {
					return
				}
				b = batch{}
			}
			b = batch{append(b.texts, ids), append(b.indexes, i), b.tokens + len(ids)}
		}
		if b.tokens > 0 {
			yield(b)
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

// run waits for a workspace of the pool, and fills in the vectors of a batch.
func (l *local) run(ctx context.Context, pool workspacePool, b batch, vectors [][]float32) error {
	var w *bert.Workspace
	select {
	case w = <-pool:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { pool <- w }()
	if w == nil {
		w = l.model.NewWorkspace(l.maxTokens)
		w.Background = pool == l.tools
	}
	pooled, err := w.Encode(ctx, b.texts)
	if err != nil {
		return err
	}
	for i, vector := range pooled {
		if !normalize(vector) {
			return errors.New("the embedding model's weights are damaged: a vector has no finite length")
		}
		vectors[b.indexes[i]] = vector
	}
	return nil
}
