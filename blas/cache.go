package blas

import (
	"math/rand/v2"
	"sync/atomic"
	"unsafe"

	"github.com/shale-go/shale/tensile"
)

const (
	cacheSetBits = 8
	cacheWays    = 4
)

// A cache remembers prepared calls. It is set-associative, like a processor's:
// its size is fixed, and a hit takes no lock and writes nothing.
type cache [1 << cacheSetBits][cacheWays]atomic.Pointer[prepared]

var calls cache

// get returns the prepared call for a signature, which it takes in parts because
// assembling one costs as much as the search. Goroutines that miss at once each prepare it.
func (c *cache) get(r *routine, h *tensile.Handle, v variant, views []*view) (*prepared, error) {
	dev, option := h.Device(), h.Option()
	for i, view := range views {
		if err := view.err(); err != nil {
			return nil, r.blame(i, err)
		}
	}
	set := &c[hash(r, v, views)>>(64-cacheSetBits)]
	way := 0
	for ; way < cacheWays; way++ {
		p := set[way].Load()
		if p == nil {
			break
		}
		if p.routine == r && p.device == dev && p.option == option && p.variant == v && p.describes(views) {
			return p, nil
		}
	}
	s := signature{routine: r, device: dev, option: option, variant: v}
	for i, view := range views {
		s.operands[i] = view.storage
	}
	p, err := prepare(&s)
	if err != nil {
		return nil, err
	}
	if way == cacheWays {
		way = rand.IntN(cacheWays)
	}
	set[way].Store(p)
	return p, nil
}

func (s *signature) describes(views []*view) bool {
	for i, v := range views {
		if !s.operands[i].equal(&v.storage) {
			return false
		}
	}
	return true
}

// hash mixes a signature's numbers into the high bits of its result.
func hash(r *routine, v variant, views []*view) uint64 {
	const golden = 0x9e3779b97f4a7c15
	h := uint64(uintptr(unsafe.Pointer(r))) ^ uint64(v.scalars)<<48 | uint64(v.alpha)<<56 | uint64(v.beta)<<60
	for _, o := range views {
		sizes := uint64(o.lines) ^ uint64(o.length)<<13 ^ uint64(o.ld)<<26
		batch := uint64(o.flags) ^ uint64(o.count)<<7 ^ uint64(o.stride)<<12
		h = (h ^ h>>29 ^ sizes ^ batch<<39) * golden
	}
	return h
}
