package intern

import (
	"runtime"
	"testing"
)

func TestAValueIsSharedOnlyWhileItIsInUse(t *testing.T) {
	var table Table[string, [64]byte]
	builds := 0
	build := func() *[64]byte {
		builds++
		return new([64]byte)
	}
	first := table.Get("key", build)
	runtime.GC()
	if table.Get("key", build) != first || builds != 1 {
		t.Fatalf("a value in use was built %d times", builds)
	}
	runtime.GC()
	table.Get("key", build)
	if builds != 2 {
		t.Error("the table kept a value alive")
	}
}
