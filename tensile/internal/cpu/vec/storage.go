package vec

import (
	"encoding/binary"
	"slices"

	"github.com/shale-go/shale/tensile/tensor"
)

// A Pool holds a function's constant vectors, which follow its code. A constant
// is a negative Vec, from -1 down, and takes no register.
type Pool struct {
	Width int // of a vector, in bytes
	Bytes []byte

	known map[string]Vec
}

// Lanes returns the constant whose 32-bit lane i is lane(i).
func (p *Pool) Lanes(lane func(i int) uint32) Vec {
	bytes := make([]byte, 0, 64)
	for i := range p.Width / 4 {
		bytes = binary.LittleEndian.AppendUint32(bytes, lane(i))
	}
	if p.known == nil {
		p.known = map[string]Vec{}
	}
	if _, ok := p.known[string(bytes)]; !ok {
		p.Bytes = append(p.Bytes, bytes...)
		p.known[string(bytes)] = Vec(-len(p.Bytes) / p.Width)
	}
	return p.known[string(bytes)]
}

// IsZero reports whether all the bits of the constant x are 0.
func (p *Pool) IsZero(x Vec) bool {
	return !slices.ContainsFunc(p.Bytes[int(-x-1)*p.Width:][:p.Width], func(b byte) bool { return b != 0 })
}

// Splat returns the constant that has bits in each lane of type t.
func (p *Pool) Splat(t tensor.DType, bits uint64) Vec {
	return p.Lanes(func(i int) uint32 { return uint32(bits >> (32 * (i % max(t.Size()/4, 1)))) })
}

// Numbers returns the constant that Builder.Numbers does.
func (p *Pool) Numbers(first, step int32) Vec {
	return p.Lanes(func(i int) uint32 { return uint32(first + int32(i)*step) })
}

// A Frame gives spilled registers their places in the trampoline's scratch space.
type Frame struct {
	Bytes int // in use

	homes map[Reg]int
}

// Home returns the offset of r, which has the given size.
func (f *Frame) Home(r Reg, size int) int {
	if f.homes == nil {
		f.homes = map[Reg]int{}
	}
	if _, ok := f.homes[r]; !ok {
		f.homes[r] = (f.Bytes + size - 1) / size * size
		f.Bytes = f.homes[r] + size
	}
	return f.homes[r]
}
