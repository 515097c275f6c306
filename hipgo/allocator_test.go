package hipgo

import "testing"

func TestBlockSizes(t *testing.T) {
	var a allocator
	distinct := map[int]bool{}
	for bytes := 0; bytes < 1<<30; bytes += 1 + bytes/97 {
		size := a.blockSize(bytes)
		distinct[size] = true
		if waste := size - bytes; waste < 0 || waste > max(512, min(bytes/8, 32<<20)) || size%512 != 0 {
			t.Fatalf("%d bytes get a block of %d", bytes, size)
		}
	}
	if len(distinct) > 200 {
		t.Errorf("%d sizes of block: too many to be reused", len(distinct))
	}
}
