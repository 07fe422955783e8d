package routing

// space is a catalog's vectors at one moment. It is immutable.
type space struct {
	id       uint64
	vectors  [][][]float32 // by entry; empty if the entry is unreadable or not yet embedded
	complete bool
}

// unembedded counts the entries that the embedder has not seen.
func (c *Catalog) unembedded() int {
	count := 0
	for _, e := range c.entries {
		if e.vectors.Load() == nil {
			count++
		}
	}
	return count
}

// refreshSpace publishes the vectors that exist, unless many are still to come.
func (c *Catalog) refreshSpace() {
	missing := c.unembedded()
	if missing > len(c.entries)/4 || len(c.entries) == 0 {
		return
	}
	s := &space{id: c.router.serial.Add(1), vectors: make([][][]float32, len(c.entries)), complete: missing == 0}
	for i, e := range c.entries {
		if vectors := e.vectors.Load(); vectors != nil {
			s.vectors[i] = *vectors
		}
	}
	c.space.Store(s)
}

// usableSpace returns the space to rank with now, or nil if keywords must serve.
func (c *Catalog) usableSpace() *space {
	c.router.model.enqueue(c)
	if c.router.model.resting() {
		return nil
	}
	return c.space.Load()
}

// cosines returns each entry's similarity to query, by its closest view.
func (s *space) cosines(query []float32) []float32 {
	scores := make([]float32, len(s.vectors))
	for i, views := range s.vectors {
		for _, view := range views {
			scores[i] = max(scores[i], dot(query, view))
		}
	}
	return scores
}

// dot is 0 for vectors of different lengths.
func dot(a, b []float32) float32 {
	if len(a) != len(b) {
		return 0
	}
	var s0, s1, s2, s3 float32
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0 += a[0] * b[0]
		s1 += a[1] * b[1]
		s2 += a[2] * b[2]
		s3 += a[3] * b[3]
	}
	for i := range a {
		s0 += a[i] * b[i]
	}
	return s0 + s1 + s2 + s3
}
