package catalog_test

import (
	"log/slog"
	"reflect"
	"strconv"
	"testing"
	"time"

	"toolsift/internal/catalog"
	"toolsift/internal/state"
)

func TestAnotherProcessFindsMoreVectorsThanMemoryHolds(t *testing.T) {
	folder := t.TempDir()
	open := func() catalog.Vectors {
		store, err := state.OpenWithTimeout(folder, slog.New(slog.DiscardHandler), time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { store.Close() })
		return catalog.NewVectors(store)
	}
	vector := func(n int) []float32 { return append(make([]float32, 1<<14), float32(n)) }
	writer := open()
	for n := range 140 {
		given := vector(n)
		writer.Put("model", []string{strconv.Itoa(n), "unreadable"}, [][]float32{given, nil})
		given[0] = 1 // The caller still owns it.
	}
	for _, reader := range []catalog.Vectors{writer, open()} {
		if got := reader.Get("model", []string{"0", "unreadable", "139"}); !reflect.DeepEqual(got, [][]float32{vector(0), nil, vector(139)}) {
			t.Errorf("got other vectors, of lengths %d, %d and %d", len(got[0]), len(got[1]), len(got[2]))
		}
		if reader.Get("another model", []string{"0"})[0] != nil {
			t.Error("another model got the vector")
		}
	}
}
