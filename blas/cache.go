package blas

import (
	"math/rand/v2"
	"sync/atomic"
)

const (
	cacheSetBits = 8
	cacheWays    = 4
)

// A cache remembers prepared calls. It is set-associative, like a processor's:
// its size is fixed, and a hit takes no lock and writes nothing.
type cache [1 << cacheSetBits][cacheWays]atomic.Pointer[prepared]

var calls cache

// get returns the prepared call for s. Goroutines that miss at once each prepare it.
func (c *cache) get(s *signature) (*prepared, error) {
	set := &c[s.hash()>>(64-cacheSetBits)]
	way := 0
	for ; way < cacheWays; way++ {
		p := set[way].Load()
		if p == nil {
			break
		}
		if p.signature == *s {
			return p, nil
		}
	}
	p, err := prepare(*s)
	if err != nil {
		return nil, err
	}
	if way == cacheWays {
		way = rand.IntN(cacheWays)
	}
	set[way].Store(p)
	return p, nil
}

// hash mixes the numbers in s into its result's high bits.
func (s *signature) hash() uint64 {
	const golden = 0x9e3779b97f4a7c15
	h := uint64(s.dtype) | uint64(s.alpha)<<8 | uint64(s.beta)<<16
	for i := range s.operands {
		o := &s.operands[i]
		sizes := uint64(o.lines) ^ uint64(o.length)<<13 ^ uint64(o.ld)<<26
		batch := uint64(o.flags) ^ uint64(o.count)<<2 ^ uint64(o.stride)<<8
		h = (h ^ h>>29 ^ sizes ^ batch<<39) * golden
	}
	return h
}
