package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
)

const (
	queueLength  = 1024
	queueBytes   = 32 << 20
	maxMessages  = 8
	maxTextBytes = 4 << 10 // of one message or query
)

// Writer appends records to a trace in the background. It drops those that it
// cannot keep up with or store, and warns once. A nil Writer does nothing.
type Writer struct {
	text   bool
	logger *slog.Logger
	queue  chan entry
	done   chan error
	warned sync.Once

	mu      sync.Mutex
	closed  bool
	queued  int      // bytes that the queue keeps alive
	catalog *Catalog // of the latest entry, while the queue has any
}

type entry struct {
	line    []byte
	catalog *Catalog
	size    int
}

// Open starts a trace at path, or returns nil if path is empty. The file and
// the one before it, path.1, together hold at most maxBytes. With text, records
// keep what users wrote and catalogs keep their definitions.
func Open(path string, text bool, maxBytes int64, logger *slog.Logger) (*Writer, error) {
	if path == "" {
		return nil, nil
	}
	f := &file{path: path, limit: maxBytes / 2, text: text}
	if err := f.open(); err != nil {
		return nil, fmt.Errorf("trace: %w", err)
	}
	w := &Writer{text: text, logger: logger, queue: make(chan entry, queueLength), done: make(chan error, 1)}
	go w.drain(f)
	return w, nil
}

// Write queues r without waiting for the disk. It keeps nothing of r but its
// Catalog, which must never change and must not point into a request's buffer.
func (w *Writer) Write(r Record) {
	if w == nil {
		return
	}
	r.Messages, r.Searches = w.messages(r.Messages), w.searches(r.Searches)
	if r.SentAll {
		r.Sent = nil
	}
	l := line{Version: Version, Record: &r}
	if r.Catalog != nil {
		l.CatalogID = r.Catalog.ID
	}
	encoded, err := encode(l)
	if err == nil {
		err = w.enqueue(entry{line: encoded, catalog: r.Catalog, size: len(encoded)})
	}
	w.warn(err)
}

// Close stores what is queued. Later records are dropped.
func (w *Writer) Close() error {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	if !w.closed {
		w.closed = true
		close(w.queue)
	}
	w.mu.Unlock()
	return <-w.done
}

var errBehind = errors.New("the disk does not keep up")

func (w *Writer) enqueue(e entry) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.closed:
		return nil
	case w.queued > queueBytes || len(w.queue) == cap(w.queue):
		return errBehind
	case e.catalog != nil && w.catalog != nil && e.catalog.ID == w.catalog.ID:
		e.catalog = w.catalog
	case e.catalog != nil:
		for _, tool := range e.catalog.Tools {
			e.size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
		}
	}
	w.queued, w.catalog = w.queued+e.size, e.catalog
	w.queue <- e
	return nil
}

func (w *Writer) drain(f *file) {
	for e := range w.queue {
		w.warn(f.append(e.catalog, e.line))
		w.mu.Lock()
		if w.queued -= e.size; w.queued == 0 {
			w.catalog = nil
		}
		w.mu.Unlock()
	}
	w.done <- f.close()
	close(w.done)
}

func (w *Writer) warn(err error) {
	if err != nil {
		w.warned.Do(func() {
			w.logger.Warn("the trace is dropping records; requests are not affected", "error", err)
		})
	}
}

// messages returns those that the trace may keep.
func (w *Writer) messages(all []Message) []Message {
	var kept []Message
	for _, m := range slices.Backward(all) {
		if !w.text || len(kept) == maxMessages {
			break
		}
		if (m.Role == "user" || m.Role == "assistant") && m.Content != "" {
			kept = append(kept, Message{m.Role, w.clip(m.Content)})
		}
	}
	slices.Reverse(kept)
	return kept
}

func (w *Writer) searches(all []Search) []Search {
	kept := slices.Clone(all)
	for i := range kept {
		kept[i].Query = w.clip(kept[i].Query)
	}
	return kept
}

// clip returns what the trace may keep of a text. A long one keeps both ends,
// where a request to the model usually stands.
func (w *Writer) clip(text string) string {
	switch {
	case !w.text:
		return ""
	case len(text) <= maxTextBytes:
		return text
	}
	return strings.ToValidUTF8(text[:maxTextBytes/2]+" … "+text[len(text)-maxTextBytes/2:], "")
}

func encode(l line) ([]byte, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(l)
	return b.Bytes(), err
}
