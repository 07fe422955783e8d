package state

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"math/rand/v2"

	"github.com/fxamacker/cbor/v2"
)

// id identifies a record within its table. It is made of hashes, so that no
// caller's name or key is stored, and so that its length is fixed.
type id struct{ caller, key digest }

type digest [16]byte

func hash(text string) digest {
	sum := sha256.Sum256([]byte(text))
	return digest(sum[:])
}

// revision is a random tag that changes with every write of a record. The zero
// revision means that the record has never been stored.
type revision [8]byte

func newRevision() (r revision) {
	binary.BigEndian.PutUint64(r[:], rand.Uint64()|1)
	return r
}

// entry is a record as a backend stores it:
//
//	8 bytes  the revision
//	8 bytes  when it expires, in microseconds since 1970, big-endian
//	4 bytes  the CRC-32 of the value, big-endian
//	the rest the value, as CBOR
type entry []byte

const headerBytes = 20

// These options are valid, so making the modes cannot fail. They let through
// all that a Go value can hold: long collections, and strings that are not text.
var (
	encoding, _ = cbor.EncOptions{Time: cbor.TimeRFC3339Nano, ShortestFloat: cbor.ShortestFloatNone}.UserBufferEncMode()
	decoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32}.DecMode()
)

var errChecksum = errors.New("a stored record does not match its checksum")

func encodeEntry(r revision, expires int64, value any) (entry, error) {
	buffer := bytes.NewBuffer(make([]byte, headerBytes, 256))
	if err := encoding.MarshalToBuffer(value, buffer); err != nil {
		return nil, err
	}
	e := buffer.Bytes()
	copy(e, r[:])
	binary.BigEndian.PutUint64(e[8:], uint64(expires))
	binary.BigEndian.PutUint32(e[16:], crc32.ChecksumIEEE(e[headerBytes:]))
	return e, nil
}

func (e entry) revision() revision { return revision(e) }

func (e entry) expires() int64 { return int64(binary.BigEndian.Uint64(e[8:])) }

func (e entry) decode(value any) error {
	if binary.BigEndian.Uint32(e[16:]) != crc32.ChecksumIEEE(e[headerBytes:]) {
		return errChecksum
	}
	return decoding.Unmarshal(e[headerBytes:], value)
}

// indexBytes is about what a backend spends on keys and indexes for one entry.
const indexBytes = 256

// storedBytes is what the entry counts against its table's bound.
func (e entry) storedBytes() int { return len(e) + indexBytes }
