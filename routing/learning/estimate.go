package learning

import (
	"iter"

	"toolsift/routing/internal/vector"
)

// Resemblance returns the cosine of a request's unit vector and the tool's mean request.
func (t *Tool) Resemblance(request []float32) float32 {
	if len(t.Request) == 0 || len(request) == 0 {
		return 0
	}
	const tiny = 1e-6
	return vector.Dot(request, t.Request) / (vector.Length(t.Request) + tiny)
}

// Trust says how far the tool's mean request can be relied on, from 0 to 1.
func (t *Tool) Trust() float32 { return t.Requests / (t.Requests + halfTrust) }

// Relevance says how far the past foretells this caller's calls, from 0 to 1.
// Where tools are hardly ever called twice, favouring the known ones would only
// take places from the right one.
func (r Record) Relevance() float32 {
	return min(r.Repeats/(r.Calls+skepticism)/fullRelevance, 1)
}

// With yields the chance of each tool to be called for a request that key is called for.
func (r Record) With(key Key) iter.Seq2[Key, float32] {
	t := r.Tools[key]
	if t == nil {
		return chances(nil, 0)
	}
	return chances(t.With, t.Calls)
}

// Next yields the chance of each tool to be the next new one after key.
func (r Record) Next(key Key) iter.Seq2[Key, float32] {
	t := r.Tools[key]
	if t == nil {
		return chances(nil, 0)
	}
	var total float32
	for _, c := range t.Next {
		total += c.Count
	}
	return chances(t.Next, total)
}

func chances(list []Companion, total float32) iter.Seq2[Key, float32] {
	return func(yield func(Key, float32) bool) {
		for _, c := range list {
			if !yield(c.Tool, max(c.Count-discount, 0)/(max(total, c.Count)+skepticism)) {
				return
			}
		}
	}
}
