// Package safetensors reads float32 and bfloat16 tensors from a file in the
// safetensors format: the length of a JSON header, the header, and then the
// tensors' bytes.
package safetensors

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

const (
	prefixSize    = 8
	maxHeaderSize = 16 << 20
)

// elementSizes holds the bytes in an element of each supported type.
var elementSizes = map[string]int64{"F32": 4, "BF16": 2}

// File is a parsed header. Tensors stay in the underlying reader.
type File struct {
	data    *io.SectionReader
	entries map[string]entry
}

type entry struct {
	Type    string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

// Open reads the header of a file of the given size.
func Open(r io.ReaderAt, size int64) (*File, error) {
	var prefix [prefixSize]byte
	if _, err := r.ReadAt(prefix[:], 0); err != nil {
		return nil, fmt.Errorf("not a safetensors file: %w", err)
	}
	length := binary.LittleEndian.Uint64(prefix[:])
	if length > maxHeaderSize || int64(length) > size-prefixSize {
		return nil, errors.New("not a safetensors file: the header's length is out of range")
	}
	start := prefixSize + int64(length)
	f := &File{data: io.NewSectionReader(r, start, size-start)}
	if err := json.NewDecoder(io.NewSectionReader(r, prefixSize, int64(length))).Decode(&f.entries); err != nil {
		return nil, fmt.Errorf("not a safetensors file: %w", err)
	}
	return f, nil
}

// Tensor is a tensor that lies wholly within its file.
// It is safe for concurrent use.
type Tensor struct {
	data        *io.SectionReader
	elementSize int64
}

// Tensor finds a tensor, which must have the given shape.
func (f *File) Tensor(name string, shape ...int) (Tensor, error) {
	e, ok := f.entries[name]
	begin, end := e.Offsets[0], e.Offsets[1]
	elementSize := elementSizes[e.Type]
	switch {
	case !ok:
		return Tensor{}, fmt.Errorf("tensor %s is missing", name)
	case elementSize == 0:
		return Tensor{}, fmt.Errorf("tensor %s has type %q, and only F32 and BF16 are supported", name, e.Type)
	case !slices.Equal(e.Shape, shape):
		return Tensor{}, fmt.Errorf("tensor %s has shape %v, want %v", name, e.Shape, shape)
	case begin < 0 || end < begin || end > f.data.Size():
		return Tensor{}, fmt.Errorf("tensor %s lies outside the file, which may be cut short", name)
	case !fills(shape, elementSize, end-begin):
		return Tensor{}, fmt.Errorf("tensor %s has %d bytes, which does not fit its shape %v", name, end-begin, shape)
	}
	return Tensor{io.NewSectionReader(f.data, begin, end-begin), elementSize}, nil
}

// fills reports whether a tensor of this shape takes exactly size bytes.
// It divides, as a product could overflow.
func fills(shape []int, elementSize, size int64) bool {
	for _, n := range shape {
		if n <= 0 || size%int64(n) != 0 {
			return false
		}
		size /= int64(n)
	}
	return size == elementSize
}

// Len returns the number of elements.
func (t Tensor) Len() int { return int(t.data.Size() / t.elementSize) }

// Read fills dst with the elements from index first on.
func (t Tensor) Read(dst []float32, first int) error {
	raw := make([]byte, int64(len(dst))*t.elementSize)
	if _, err := t.data.ReadAt(raw, int64(first)*t.elementSize); err != nil {
		return fmt.Errorf("read tensor: %w", err)
	}
	if t.elementSize == elementSizes["BF16"] {
		// A bfloat16 is the upper half of a float32.
		for i := range dst {
			dst[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(raw[2*i:])) << 16)
		}
		return nil
	}
	for i := range dst {
		dst[i] = math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:]))
	}
	return nil
}
