package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"os"
)

// The header is magic and then the vectors' length. A record is a key, a
// vector and the CRC-32 of both. Numbers take four bytes, little-endian.
// A slot that was never written reads as zeros.
const (
	magic       = "toolsift vectors 1\n" // It ends in the format's version.
	headerSize  = len(magic) + 4
	keySize     = 16
	bucketSlots = 8

	// MaxDimensions is the length of the longest vector that a store takes.
	MaxDimensions = 1 << 14
)

type key [keySize]byte

// readHeader returns the vectors' length, which is 0 if there is no header.
func readHeader(f *os.File) (int, error) {
	header := make([]byte, headerSize)
	n, err := f.ReadAt(header, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	dimensions := binary.LittleEndian.Uint32(header[len(magic):])
	if n > 0 && (string(header[:len(magic)]) != magic || dimensions > MaxDimensions) {
		return 0, fmt.Errorf("%s %w", f.Name(), errCorrupt)
	}
	return int(dimensions), nil
}

func writeHeader(f *os.File, dimensions int) error {
	_, err := f.WriteAt(binary.LittleEndian.AppendUint32([]byte(magic), uint32(dimensions)), 0)
	return err
}

// table is the hash table in an open file. A key may lie in any slot of its
// bucket.
type table struct {
	file       *os.File
	recordSize int
	buckets    uint64
	bucket     []byte // It holds the bucket that was last loaded.
}

func newTable(f *os.File, dimensions int, maxSize int64) *table {
	size := keySize + 4*dimensions + 4
	buckets := max(1, (maxSize-int64(headerSize))/int64(size*bucketSlots))
	return &table{f, size, uint64(buckets), make([]byte, size*bucketSlots)}
}

// load reads a key's bucket, and returns its offset in the file.
func (t *table) load(k key) (int64, error) {
	offset := int64(headerSize) + int64(binary.LittleEndian.Uint64(k[:])%t.buckets)*int64(len(t.bucket))
	n, err := t.file.ReadAt(t.bucket, offset)
	clear(t.bucket[n:])
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return offset, err
}

func (t *table) slot(i int) record { return t.bucket[i*t.recordSize:][:t.recordSize] }

func (t *table) get(k key) ([]float32, error) {
	if _, err := t.load(k); err != nil {
		return nil, err
	}
	var err error
	for i := range bucketSlots {
		switch r := t.slot(i); {
		case r.key() == key{}:
		case !r.valid():
			err = fmt.Errorf("%s %w", t.file.Name(), errCorrupt)
		case r.key() == k:
			return r.vector(), nil
		}
	}
	return nil, err
}

func (t *table) put(k key, vector []float32) error {
	offset, err := t.load(k)
	if err != nil {
		return err
	}
	// Take the key's own slot, else the first free one, else any.
	chosen := rand.IntN(bucketSlots)
	for i := bucketSlots - 1; i >= 0; i-- {
		if r := t.slot(i); r.key() == k {
			chosen = i
			break
		} else if r.key() == (key{}) || !r.valid() {
			chosen = i
		}
	}
	_, err = t.file.WriteAt(newRecord(k, vector), offset+int64(chosen*t.recordSize))
	return err
}

type record []byte

func newRecord(k key, vector []float32) record {
	r := bytes.Clone(k[:])
	for _, v := range vector {
		r = binary.LittleEndian.AppendUint32(r, math.Float32bits(v))
	}
	return binary.LittleEndian.AppendUint32(r, crc32.ChecksumIEEE(r))
}

func (r record) key() key { return key(r[:keySize]) }

func (r record) valid() bool {
	end := len(r) - 4
	return crc32.ChecksumIEEE(r[:end]) == binary.LittleEndian.Uint32(r[end:])
}

func (r record) vector() []float32 {
	data := r[keySize : len(r)-4]
	vector := make([]float32, len(data)/4)
	for i := range vector {
		vector[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
	}
	return vector
}
