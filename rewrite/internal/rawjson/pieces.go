package rawjson

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Pieces is a text in parts, so that a long one can be put together from others without a copy.
type Pieces []string

// String copies the text, unless it is in one piece.
func (p Pieces) String() string { return strings.Join(p, "") }

// Len returns the length of the text.
func (p Pieces) Len() (bytes int) {
	for _, piece := range p {
		bytes += len(piece)
	}
	return bytes
}

// Equal reports whether two texts are the same, however they are cut.
func (p Pieces) Equal(other Pieces) bool {
	return slices.Equal(p, other) || p.Len() == other.Len() && p.String() == other.String()
}

// Run is some consecutive elements of an array.
type Run struct {
	// Array is a JSON array of just those.
	Array string
	// Len counts the elements, and Values adds the commas within them.
	Len, Values int
}

// Text returns the elements as the whole array has them.
func (r Run) Text() string { return r.Array[1 : len(r.Array)-1] }

// ScanRun validates and copies the elements that open text. It stops at the end of their
// array, or at the end of an object once it has minBytes. It reports false if an element
// is malformed or nested deeper than depth.
func ScanRun(text string, depth, minBytes int) (run Run, ok bool) {
	for start := 0; ; {
		end, commas, err := skipValue(text, start, depth)
		if err != nil || end == start || depth < 0 {
			return Run{}, false
		}
		run.Len, run.Values = run.Len+1, run.Values+commas+1
		next := skipSpace(text, end)
		if end >= minBytes && text[end-1] == '}' || !strings.HasPrefix(text[next:], ",") {
			run.Array = "[" + text[:end] + "]"
			return run, gjson.Valid(run.Array)
		}
		start = skipSpace(text, next+1)
	}
}

// CutArray returns the array that opens text, as the runs that next finds and what stands
// between them, and the number of its commas. next gets the text from the start of an element,
// and is trusted. The result is nil for an array that is empty or malformed, and for any other value.
func CutArray(text string, next func(rest string) (Run, bool)) (array Pieces, commas int) {
	if !strings.HasPrefix(text, "[") {
		return nil, 0
	}
	for end, mark := 0, 0; ; { // mark is the place of the bracket or the comma that follows end.
		start := skipSpace(text, mark+1)
		run, ok := next(text[start:])
		if !ok {
			return nil, 0
		}
		array, commas = append(array, strings.Clone(text[end:start]), run.Text()), commas+run.Values
		end = start + len(run.Text())
		switch mark = skipSpace(text, end); {
		case strings.HasPrefix(text[mark:], "]"):
			return append(array, strings.Clone(text[end:mark+1])), commas - 1
		case !strings.HasPrefix(text[mark:], ","):
			return nil, 0
		}
	}
}

// Borrow returns the value that opens text without a copy, and the number of its commas.
// The result is nil if the value is malformed or nested deeper than depth.
func Borrow(text string, depth int) (value Pieces, commas int) {
	raw, commas, err := scanValue(text, 0, depth)
	if err != nil {
		return nil, 0
	}
	return Pieces{raw}, commas
}
