package body

import "testing"

func TestABufferGrowsWithWhatHasComeAndWastesLittle(t *testing.T) {
	const length, read = 10_000_000, 10_000
	var buffer []byte
	allocated := 0
	for len(buffer) < length {
		before := cap(buffer)
		buffer = Reserve(buffer, read, length)[:len(buffer)+read]
		if cap(buffer) != before {
			allocated += cap(buffer)
		}
		if cap(buffer) > 4*len(buffer)+4 {
			t.Fatalf("%d bytes take %d", len(buffer), cap(buffer))
		}
	}
	if allocated > length*4/3+4 {
		t.Errorf("%d bytes were allocated for %d", allocated, length)
	}
}
