package blas

import (
	"math/rand/v2"
	"testing"
)

// cover counts how often s, at address, covers each byte.
func cover(s storage, address, size int) map[int]int {
	bytes := map[int]int{}
	for matrix := range s.count {
		for line := range s.lines {
			for i := range s.length * size {
				bytes[address+(int(matrix)*s.stride+line*s.ld)*size+i]++
			}
		}
	}
	return bytes
}

func TestOverlapIsExact(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 1))
	random := func() (s storage, address, size int) {
		s = storage{lines: 1 + r.IntN(4), length: 1 + r.IntN(3), count: 1 + r.Int32N(3), stride: r.IntN(30)}
		s.ld = s.length + r.IntN(9)
		return s, r.IntN(90), 1 + r.IntN(2)
	}
	outcomes := map[[2]bool]int{}
	for range 5000 {
		s, sAt, sSize := random()
		u, uAt, uSize := random()
		var shared, repeated bool
		other := cover(u, uAt, uSize)
		for address, times := range cover(s, sAt, sSize) {
			shared, repeated = shared || other[address] > 0, repeated || times > 1
		}
		if got := s.footprint(uintptr(sAt), sSize).overlaps(u.footprint(uintptr(uAt), uSize)); got != shared {
			t.Fatalf("%+v×%d at %d and %+v×%d at %d: overlap is %v", s, sSize, sAt, u, uSize, uAt, got)
		}
		if got := s.overlapsItself(sSize); got != repeated {
			t.Fatalf("%+v: overlap with itself is %v", s, got)
		}
		outcomes[[2]bool{shared, repeated}]++
	}
	if len(outcomes) != 4 {
		t.Errorf("some outcome never came up: %v", outcomes)
	}
}
