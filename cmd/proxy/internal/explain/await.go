package explain

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"

	"toolsift/internal/catalog"
)

// Await returns when the store's tools have their vectors, or will get none.
// It draws a bar on progress, unless that is nil, once the first are done.
func Await(ctx context.Context, store *catalog.Store, progress io.Writer) error {
	total := store.Pending()
	bar := NewBar(progress, "embedding tools", total)
	for store.Pending() > 0 && ctx.Err() == nil {
		tick, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		store.Wait(tick)
		cancel()
		if done := total - store.Pending(); done > 0 {
			_ = bar.Set(done) // a bar's errors change no result
		}
	}
	return ctx.Err()
}

// NewBar returns a progress bar that vanishes when it is full. w may be nil.
func NewBar(w io.Writer, label string, total int) *progressbar.ProgressBar {
	return progressbar.NewOptions(total,
		progressbar.OptionSetWriter(cmp.Or(w, io.Discard)),
		progressbar.OptionSetDescription(label),
		progressbar.OptionShowCount(),
		progressbar.OptionClearOnFinish(),
		progressbar.OptionThrottle(100*time.Millisecond))
}
