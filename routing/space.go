package routing

import (
	"sync"

	"toolsift/routing/internal/vector"
)

// space is layer 3: a catalog's vectors at one moment. It is immutable.
type space struct {
	model       string // This is the embedder's version.
	id          uint64
	calibration *vector.Calibration
	vectors     [][]float32 // An entry's vector is nil if it is unreadable or not yet embedded.
	readable    bool        // Some entry has a vector.
	complete    bool
	smallTalk   [][]float32
	general     func() []int
}

// unembedded counts the entries that the embedder has not seen.
func (c *index) unembedded() int {
	count := 0
	for _, e := range c.entries {
		if e.vector.Load() == nil {
			count++
		}
	}
	return count
}

// refreshSpace publishes the vectors that exist, unless many are still to come.
func (c *index) refreshSpace() {
	missing := c.unembedded()
	if missing > len(c.entries)/4 {
		return
	}
	s := &space{id: c.router.serial.Add(1), calibration: &c.router.model.calibration, vectors: make([][]float32, len(c.entries)), complete: missing == 0}
	for i, e := range c.entries {
		if vector := e.vector.Load(); vector != nil {
			s.vectors[i] = *vector
			s.readable = s.readable || *vector != nil
		}
	}
	if s.readable {
		s.model, s.smallTalk = c.router.model.embedder.Version(), c.router.model.smallTalk
		s.general = sync.OnceValue(func() []int { return c.findGeneral(s) })
	}
	c.space.Store(s)
}

// usableSpace returns the space to rank with, or nil if keywords must serve.
func (c *index) usableSpace() *space {
	c.router.model.enqueue(c)
	if s := c.space.Load(); s != nil && s.readable {
		return s
	}
	return nil
}

// cosines returns each entry's similarity to query, or nil for a nil query.
// It is exactly 0 for an entry without a vector.
func (s *space) cosines(query []float32) []float32 {
	if query == nil {
		return nil
	}
	scores := make([]float32, len(s.vectors))
	for i, v := range s.vectors {
		if v != nil {
			scores[i] = s.calibration.Similarity(vector.Dot(query, v))
		}
	}
	return scores
}

// view is one text that describes a tool, and its weight in the tool's vector.
type view struct {
	text   string
	weight float32
}

// blendViews returns the unit vector between those of the views, or nil if none was readable.
func blendViews(views []view, vectors [][]float32) []float32 {
	var sum []float32
	for i, v := range vectors {
		if sum == nil && v != nil {
			sum = make([]float32, len(v))
		}
		vector.AddScaled(sum, v, views[i].weight)
	}
	return vector.Unit(sum)
}

func (s *space) isComplete() bool { return s != nil && s.complete }
