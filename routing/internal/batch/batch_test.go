package batch

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

var errBadText = errors.New("bad text")

// numbers embeds each text as the number that it spells, and takes a second for a call.
type numbers struct{ seen []string }

func (n *numbers) embed(texts []string) ([][]float32, error) {
	time.Sleep(time.Second)
	n.seen = append(n.seen, texts...)
	var vectors [][]float32
	for _, text := range texts {
		value, err := strconv.Atoi(text)
		if err != nil {
			return nil, errBadText
		}
		vectors = append(vectors, []float32{float32(value)})
	}
	return vectors, nil
}

func isBadText(err error) bool { return errors.Is(err, errBadText) }

func TestEachRequestGetsItsOwnVectorsDespiteABadNeighbour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewQueue(1, new(numbers).embed, isBadText)
		var group sync.WaitGroup
		for i := range 100 {
			group.Go(func() {
				if i == 50 {
					if _, err := q.Embed(t.Context(), []string{"fifty"}); !isBadText(err) {
						t.Errorf("the bad text gave %v", err)
					}
					return
				}
				vectors, err := q.Embed(t.Context(), []string{strconv.Itoa(i), strconv.Itoa(-i)})
				if err != nil || !slices.Equal(slices.Concat(vectors...), []float32{float32(i), float32(-i)}) {
					t.Errorf("request %d got %v, %v", i, vectors, err)
				}
			})
		}
		group.Wait()
	})
}

func TestAnAbandonedTextIsNotEmbedded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var model numbers
		q := NewQueue(1, model.embed, isBadText)
		for _, text := range []string{"1", "2"} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			if _, err := q.Embed(ctx, []string{text}); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("the error is %v", err)
			}
			cancel()
		}
		q.Wait()
		if !slices.Equal(model.seen, []string{"1"}) {
			t.Errorf("the model saw %v", model.seen)
		}
	})
}
