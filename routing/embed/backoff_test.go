package embed

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"toolsift/routing/internal/kernel"
)

func TestBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b backoff
		down := errors.New("down")
		admits := func(want bool, when string) {
			t.Helper()
			if err := b.admit(time.Second); (err == nil) != want {
				t.Fatalf("%s: got error %v", when, err)
			}
		}
		for range 2 { // A success starts the series afresh.
			admits(true, "while it works")
			for _, seconds := range []time.Duration{1, 2, 4, 8, 16, 32, 60, 60} {
				b.fail(down)
				b.fail(down) // This call was already under way.
				time.Sleep(seconds*time.Second - time.Nanosecond)
				admits(false, "during the pause")
				time.Sleep(time.Nanosecond)
				admits(true, "after the pause")
				admits(false, "during the trial")
			}
			time.Sleep(time.Second)
			admits(true, "after a trial that never reported")
			b.succeed()
		}
	})
}

func FuzzRemoteReply(f *testing.F) {
	f.Add([]byte(`{"data":[{"index":1,"embedding":[1,2]},{"index":0,"embedding":[3e38,1e-45]}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		vectors, _ := new(remote).parse(body, 2)
		for _, v := range vectors {
			if s := kernel.Dot(v, v); len(v) != len(vectors[0]) || !(s > 0.99 && s < 1.01) {
				t.Fatalf("accepted %v", vectors)
			}
		}
	})
}
