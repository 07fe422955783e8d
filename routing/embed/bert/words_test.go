package bert

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"

	"toolsift/routing/embed/safetensors"
)

// The embed package tests whole networks against reference vectors.

func TestWordsThatShareASlotKeepTheirOwnEmbeddings(t *testing.T) {
	const size = 2 * cachedWords
	header := fmt.Sprintf(`{"w": {"dtype": "F32", "shape": [%d, 1], "data_offsets": [0, %d]}}`, size, 4*size)
	data := append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)
	for id := range size {
		data, _ = binary.Append(data, binary.LittleEndian, float32(id))
	}
	file, err := safetensors.Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	var words wordEmbeddings
	if words.table, err = file.Tensor("w", size, 1); err != nil {
		t.Fatal(err)
	}
	got := make([]float32, 1)
	for _, id := range []int32{7, 7, cachedWords + 7, cachedWords + 7, 7, 0} {
		if err := words.read(got, id); err != nil || got[0] != float32(id) {
			t.Errorf("token %d has the embedding %v (error %v)", id, got, err)
		}
		got[0] = -1 // A workspace overwrites what it has read.
	}
}
