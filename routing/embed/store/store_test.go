package store

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
)

// sample returns texts from first on, each with a vector of its own.
func sample(first, n, dimensions int) (texts []string, vectors [][]float32) {
	for i := first; i < first+n; i++ {
		texts = append(texts, strconv.Itoa(i))
		vectors = append(vectors, slices.Repeat([]float32{float32(i)}, dimensions))
	}
	return texts, vectors
}

func put(t testing.TB, s *Store, first, n, dimensions int) {
	t.Helper()
	if err := s.Put(sample(first, n, dimensions)); err != nil {
		t.Error(err)
	}
}

// found counts the sample's vectors in s, none of which may be wrong.
func found(t *testing.T, s *Store, first, n, dimensions int) (count int, err error) {
	t.Helper()
	texts, want := sample(first, n, dimensions)
	got, err := s.Get(texts)
	for i, vector := range got {
		if vector != nil {
			count++
			if !slices.Equal(vector, want[i]) {
				t.Errorf("text %s has vector %v", texts[i], vector)
			}
		}
	}
	return count, err
}

func small(dir string) *Store {
	s := New(dir, "model")
	s.maxSize = 4096
	return s
}

func TestALargeCatalogFits(t *testing.T) {
	dir := t.TempDir()
	put(t, New(dir, "model"), 0, 1600, 384)
	if n, err := found(t, New(dir, "model"), 0, 2000, 384); n != 1600 || err != nil {
		t.Errorf("found %d vectors (error %v)", n, err)
	}
}

func TestAFullStoreStaysBounded(t *testing.T) {
	s := small(t.TempDir())
	put(t, s, 0, 2000, 4)
	if info, err := os.Stat(s.path); err != nil || info.Size() > s.maxSize {
		t.Errorf("the file is %+v (error %v)", info, err)
	}
	if n, err := found(t, s, 1999, 1, 4); n != 1 || err != nil {
		t.Errorf("the newest vector is gone (error %v)", err)
	}
}

func TestOldModelsAreRemoved(t *testing.T) {
	dir := t.TempDir()
	for i := range 2 * maxFiles {
		put(t, New(dir, strconv.Itoa(i)), 0, 1, 4)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != maxFiles {
		t.Errorf("%d files are left", len(entries))
	}
}

func TestVectorsOfAnotherLengthStartAfresh(t *testing.T) {
	s := small(t.TempDir())
	put(t, s, 0, 10, 4)
	put(t, s, 5, 10, 3)
	if n, err := found(t, s, 0, 15, 3); n != 10 || err != nil {
		t.Errorf("found %d vectors (error %v)", n, err)
	}
}

func TestWritersShareAFile(t *testing.T) {
	dir := t.TempDir()
	var wg sync.WaitGroup
	for writer := range 4 {
		wg.Go(func() {
			s := small(dir) // Like a process, it shares no memory with the others.
			for round := range 50 {
				put(t, s, writer*100+round, 10, 4)
				if _, err := found(t, s, round*8, 20, 4); err != nil && !errors.Is(err, errCorrupt) {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	if n, _ := found(t, small(dir), 0, 400, 4); n < 50 {
		t.Errorf("only %d vectors are left", n)
	}
}

func FuzzDamage(f *testing.F) {
	f.Add(uint16(0), []byte("junk"))
	f.Add(uint16(len(magic)), []byte{0, 4})
	f.Add(uint16(len(magic)), []byte{0})
	f.Add(uint16(headerSize+keySize), []byte("junk"))
	f.Fuzz(func(t *testing.T, at uint16, damage []byte) {
		s := small(t.TempDir())
		put(t, s, 0, 40, 4)
		data, err := os.ReadFile(s.path)
		if err != nil {
			t.Fatal(err)
		}
		copy(data[int(at)%len(data):], damage)
		if err := os.WriteFile(s.path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := found(t, s, 0, 40, 4); err != nil && !errors.Is(err, errCorrupt) {
			t.Error(err)
		}
		put(t, s, 7, 1, 4)
		if n, _ := found(t, s, 7, 1, 4); n != 1 {
			t.Error("the store takes no more vectors")
		}
	})
}
