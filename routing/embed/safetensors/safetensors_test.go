package safetensors

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

const header = `{"__metadata__":{"format":"pt"},"t":{"dtype":"F32","shape":[2,2],"data_offsets":[4,20]}}  `

func file(header string) []byte {
	data := append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)
	data, _ = binary.Append(data, binary.LittleEndian, []float32{9, 1, 2, 3, 4, 9})
	return data
}

func find(data []byte, shape ...int) (Tensor, error) {
	f, err := Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return Tensor{}, err
	}
	return f.Tensor("t", shape...)
}

func TestRead(t *testing.T) {
	tensor, err := find(file(header), 2, 2)
	if err != nil {
		t.Fatal(err)
	}
	row := make([]float32, 2)
	if err := tensor.Read(row, 2); err != nil || !slices.Equal(row, []float32{3, 4}) {
		t.Errorf("got %v and error %v", row, err)
	}
	if tensor.Read(row, 3) == nil {
		t.Error("read past the tensor's end")
	}
}

func TestReadBfloat16(t *testing.T) {
	tensor, err := find(file(`{"t":{"dtype":"BF16","shape":[4],"data_offsets":[4,12]}}`), 4)
	if err != nil {
		t.Fatal(err)
	}
	got := make([]float32, 3)
	if err := tensor.Read(got, 1); err != nil || !slices.Equal(got, []float32{1, 0, 2}) {
		t.Errorf("got %v and error %v", got, err)
	}
}

func TestBadFiles(t *testing.T) {
	edit := func(old, replacement string) []byte { return file(strings.Replace(header, old, replacement, 1)) }
	for _, c := range []struct {
		data []byte
		want string
	}{
		{nil, "not a safetensors file"},
		{file(header)[:20], "out of range"},
		{bytes.Repeat([]byte{0xff}, 20), "out of range"},
		{file("nope"), "not a safetensors file"},
		{edit(`"t"`, `"u"`), "missing"},
		{edit("F32", "F16"), "only F32"},
		{edit("[2,2]", "[4]"), "shape [4]"},
		{edit("[4,20]", "[12,28]"), "outside"},
		{edit("[4,20]", "[-4,12]"), "outside"},
		{edit("[4,20]", "[4,24]"), "does not fit"},
	} {
		if _, err := find(c.data, 2, 2); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got error %v, want %q", c.data, err, c.want)
		}
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(file(header), 2, 2)
	f.Add(file(`{"t":{"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]}}`), 1<<32, 1<<32)
	f.Fuzz(func(t *testing.T, data []byte, rows, cols int) {
		tensor, err := find(data, rows, cols)
		if err != nil {
			return
		}
		if n := tensor.Len(); n > len(data) || n/rows != cols {
			t.Fatalf("a tensor of %d by %d has %d elements", rows, cols, n)
		}
		if err := tensor.Read(make([]float32, tensor.Len()), 0); err != nil {
			t.Fatal(err)
		}
	})
}
