// Package store keeps the vectors of texts on disk, so that a restart need not
// compute them again. It holds hashes of the texts, never the texts.
//
// Each model has one file: a header, then a hash table of fixed size. Every
// record carries a checksum, so a write takes effect whole or not at all, and
// processes share the file without locks. A lost race loses only a vector.
package store

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	maxFiles    = 4
	maxFileSize = 64 << 20
	extension   = ".vectors"
)

// errCorrupt means that damaged bytes were found, and passed over.
var errCorrupt = errors.New("is corrupt")

// Store is one model's vectors. It is safe for concurrent use.
type Store struct {
	path    string
	model   string
	maxSize int64
}

// New returns the store in dir for one version of a model. It touches no file.
func New(dir, model string) *Store {
	name := sha256.Sum256([]byte(magic + model))
	return &Store{filepath.Join(dir, fmt.Sprintf("%x%s", name[:8], extension)), model, maxFileSize}
}

func (s *Store) key(text string) key {
	sum := sha256.Sum256([]byte(s.model + "\x00" + text))
	return key(sum[:keySize])
}

// Get returns the vector of each text, or nil where it has none. The vectors
// are valid even when it also returns an error.
func (s *Store) Get(texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	f, err := os.Open(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return vectors, nil
	} else if err != nil {
		return vectors, err
	}
	defer f.Close()
	dimensions, err := readHeader(f)
	if dimensions == 0 {
		return vectors, err
	}
	t := newTable(f, dimensions, s.maxSize)
	for i, text := range texts {
		var failure error
		vectors[i], failure = t.get(s.key(text))
		err = cmp.Or(err, failure)
	}
	// Mark the file as in use. A read-only folder is never pruned anyway.
	_ = os.Chtimes(s.path, time.Time{}, time.Now())
	return vectors, err
}

// Put stores the vectors that are not nil, which all have one length. In a
// full table they displace others.
func (s *Store) Put(texts []string, vectors [][]float32) error {
	first := slices.IndexFunc(vectors, func(v []float32) bool { return v != nil })
	if first < 0 {
		return nil
	}
	f, err := s.openForWriting(len(vectors[first]))
	if err != nil {
		return err
	}
	t := newTable(f, len(vectors[first]), s.maxSize)
	for i := first; i < len(texts) && err == nil; i++ {
		if vectors[i] != nil {
			err = t.put(s.key(texts[i]), vectors[i])
		}
	}
	return errors.Join(err, f.Close())
}

// Clear forgets every vector.
func (s *Store) Clear() error {
	if err := os.Truncate(s.path, 0); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// openForWriting starts the file afresh unless it holds vectors of this length.
func (s *Store) openForWriting(dimensions int) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(s.path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	found, err := readHeader(f)
	if found == dimensions {
		return f, nil
	}
	if found != 0 || err != nil { // An empty file is left, as another process may be filling it.
		err = f.Truncate(0)
	}
	if err := cmp.Or(err, writeHeader(f, dimensions)); err != nil {
		f.Close()
		return nil, err
	}
	prune(filepath.Dir(s.path))
	return f, nil
}

// prune removes the files of all but the most recently used models.
func prune(dir string) {
	var files []fs.FileInfo
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == extension {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range files[min(maxFiles, len(files)):] {
		os.Remove(filepath.Join(dir, old.Name()))
	}
}
