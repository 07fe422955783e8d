package embed_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"toolsift/routing"
)

func TestARefusedTextIsShortenedOrSkipped(t *testing.T) {
	for _, status := range []int{400, 413, 422, 500} {
		var calls atomic.Int32
		var down atomic.Bool
		e := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			var req struct{ Input []string }
			err := json.NewDecoder(r.Body).Decode(&req)
			var data []any
			for _, text := range req.Input {
				if err != nil || down.Load() || len(text) > 400 || strings.HasPrefix(text, "never") {
					w.WriteHeader(status)
					return
				}
				data = append(data, map[string]any{"embedding": []int{len(text), 1}})
			}
			fmt.Fprint(w, jsonText(map[string]any{"data": data}))
		}))
		long := strings.Repeat("é", 1000)
		var lengths []int
		for _, v := range append(tools(t, e, "a", long, "never"+long, "four"), queries(t, e, long)...) {
			if lengths = append(lengths, 0); v != nil {
				lengths[len(lengths)-1] = int(v[0]/v[1] + 0.5)
			}
		}
		if want := []int{1, 374, 0, 4, 374}; !slices.Equal(lengths, want) {
			t.Errorf("status %d: the texts were embedded at %v bytes, want %v", status, lengths, want)
		}
		calls.Store(0)
		if tools(t, e, slices.Repeat([]string{"good"}, 32)...); calls.Load() != 1 {
			t.Errorf("status %d: a later batch took %d calls", status, calls.Load())
		}

		down.Store(true)
		if _, err := e.EmbedTools(t.Context(), []string{"new"}); err == nil || status == 500 && errors.Is(err, routing.ErrRefused) {
			t.Errorf("status %d: an endpoint that takes no text gave error %v", status, err)
		}
	}
}
