package vector

import (
	_ "embed" // The probes are built in.
	"slices"
	"strings"
)

// probes holds one pair on each line: a request, and the tool that answers it.
//
//go:embed probes.txt
var probes string

// On the calibrated scale, a probe request has on average these similarities to
// its own tool and to the others. They are about the cosines of all-MiniLM-L6-v2.
const (
	relatedSimilarity   float32 = 0.40
	unrelatedSimilarity float32 = 0.04
)

// Calibration removes what is peculiar to one model's vectors. Some models put
// all texts within a narrow cone, where unrelated ones have a cosine of 0.6.
// The zero value changes nothing.
type Calibration struct {
	requestMean, toolMean []float32
	// A similarity is offset + (1+stretch) * cosine.
	offset, stretch float32
}

// Probes returns the texts whose vectors Calibrate needs.
func Probes() []string {
	var texts []string
	for line := range strings.Lines(probes) {
		request, tool, _ := strings.Cut(strings.TrimSpace(line), " | ")
		texts = append(texts, request, tool)
	}
	return texts
}

// Calibrate measures a model by its vectors of the Probes. If the model cannot
// tell the probes apart, its cosines are taken as they are.
func Calibrate(vectors [][]float32) Calibration {
	var requests, tools [][]float32
	for pair := range slices.Chunk(vectors, 2) {
		if len(pair[0]) == 0 || len(pair[0]) != len(vectors[0]) || len(pair[1]) != len(vectors[0]) {
			return Calibration{}
		}
		requests, tools = append(requests, pair[0]), append(tools, pair[1])
	}
	c := Calibration{requestMean: mean(requests), toolMean: mean(tools)}
	for i := range requests {
		requests[i], tools[i] = c.Request(requests[i]), c.Tool(tools[i])
	}

	var related, unrelated float32
	recognised, pairs := 0, float32(len(requests))
	for i, request := range requests {
		var others float32
		for j, tool := range tools {
			if j != i {
				others += Dot(request, tool) / (pairs - 1)
			}
		}
		own := Dot(request, tools[i])
		related += own / pairs
		unrelated += others / pairs
		const margin = 0.05
		if own > others+margin {
			recognised++
		}
	}
	if 4*recognised < 3*len(requests) {
		return Calibration{}
	}
	scale := (relatedSimilarity - unrelatedSimilarity) / (related - unrelated)
	c.offset, c.stretch = unrelatedSimilarity-scale*unrelated, scale-1
	return c
}

// Request returns a calibrated copy of the unit vector of a user's text, or nil for nil.
func (c *Calibration) Request(v []float32) []float32 { return centre(v, c.requestMean) }

// Tool returns a calibrated copy of the unit vector of a tool's text, or nil for nil.
func (c *Calibration) Tool(v []float32) []float32 { return centre(v, c.toolMean) }

// Similarity turns the cosine of two calibrated vectors into a similarity on the common scale.
func (c *Calibration) Similarity(cosine float32) float32 { return c.offset + (1+c.stretch)*cosine }

func centre(v, mean []float32) []float32 {
	v = slices.Clone(v)
	if len(v) == len(mean) {
		AddScaled(v, mean, -1)
	}
	return Unit(v)
}

func mean(vectors [][]float32) []float32 {
	sum := make([]float32, len(vectors[0]))
	for _, v := range vectors {
		AddScaled(sum, v, 1/float32(len(vectors)))
	}
	return sum
}
