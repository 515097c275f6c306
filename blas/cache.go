package blas

import (
	"log/slog"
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
type cache [1 << cacheSetBits]set

type set [cacheWays]atomic.Pointer[prepared]

var calls cache

// get returns the prepared call for a signature, which it takes in parts because
// assembling one costs as much as the search. Goroutines that miss at once each prepare it.
func (c *cache) get(r *routine, h *tensile.Handle, v variant, views []*view) (*prepared, error) {
	for i, view := range views {
		if err := view.err(); err != nil {
			return nil, r.blame(i, err)
		}
	}
	x, y, z := three(views)
	set := c.setFor(r, v, x.digest()+uint64(int(x.count)-1+x.stride), y.digest()+uint64(y.stride), z.digest()+uint64(int(z.count)-1+z.stride))
	dev, option, logger := deviceOf(h), h.Option(), slog.Default()
	for way := range set {
		p := set[way].Load()
		if p != nil && p.routine == r && p.variant == v && p.device == dev && p.option == option && p.logger == logger && p.describes(views) {
			return p, nil
		}
	}
	s := signatureOf(r, h, v)
	for i, view := range views {
		s.operands[i] = view.storage
	}
	p, err := prepare(&s)
	if err == nil {
		set.put(p)
	}
	return p, err
}

// put fills the first way that is free, or else any.
func (s *set) put(p *prepared) {
	for way := range s {
		if s[way].CompareAndSwap(nil, p) {
			return
		}
	}
	s[rand.IntN(cacheWays)].Store(p)
}

func (s *signature) describes(views []*view) bool {
	for i, v := range views {
		if s.operands[i] != v.storage {
			return false
		}
	}
	return true
}

// setFor takes the digests of three operands.
func (c *cache) setFor(r *routine, v variant, x, y, z uint64) *set {
	const golden = 0x9e3779b97f4a7c15
	hash := (uint64(uintptr(unsafe.Pointer(r))) + uint64(v) + x + y<<14 + z<<28) * golden
	return &c[hash>>(64-cacheSetBits)]
}

func (s *storage) digest() uint64 {
	return uint64(s.lines<<7+s.length+s.ld) + uint64(s.flags)
}
