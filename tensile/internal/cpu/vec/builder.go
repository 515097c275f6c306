// Package vec is the interface through which inner loops are generated. A
// kernel is written once against Builder, and each instruction set implements it.
//
// Values live in virtual registers, of which there is no limit. A register that
// a loop or a condition sets, and that is read afterwards, must be made before it.
package vec

import (
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Reg is a virtual register. The zero Reg is none.
type Reg int32

// A Word holds a pointer or a count.
type Word Reg

// A Vec holds lanes of float32, int32 or float64. A true lane has all its bits set.
type Vec Reg

// An Address is Base + Index·Scale + Offset. Index is optional, and Scale is 1, 2, 4 or 8.
type Address struct {
	Base, Index   Word
	Scale, Offset int
}

// At returns the address offset bytes past base.
func At(base Word, offset int) Address { return Address{Base: base, Offset: offset} }

// A Part is the first lanes of a vector. The zero Part is all of them.
type Part struct {
	Count Word
	Mask  Reg // in whatever form the instruction set keeps it
	// One may say that Count is 1. A load can then take what was stored without waiting for the cache.
	One bool
}

// All is every lane.
var All Part

// An ISA is an instruction set that code can be generated for.
type ISA struct {
	Bytes     int // in one vector
	Registers int // for vectors
	New       func() Builder
	// Dots lists its products of narrow elements, by the type of B.
	Dots map[tensor.DType]Dot
	// Saturating, unless zero, is faster than one of those, and exact only if no pair of products passes 16 bits.
	Saturating Dot
}

// A Dot multiplies a group of Depth elements of type A, which fill a lane, by as
// many of type B, and adds all the products to that lane's sum.
type Dot struct {
	A, B      tensor.DType
	Depth     int
	Saturates bool
}

// A Builder emits one function. Asking it for something that the instruction
// set lacks is no mistake: Finish then fails, and the caller falls back on Go.
type Builder interface {
	// Args is the pointer that the function was called with.
	Args() Word
	ConstWord(n int) Word
	CopyWord(x Word) Word
	SetWord(to, x Word)
	LoadWord(from Address) Word
	PointTo(at Address) Word
	AddWord(sum, x Word)
	AddConst(sum Word, n int)

	// Loop runs body, and takes step from count, while count is at least step, which is under 4096.
	Loop(count Word, step int, body func())
	// IfPositive runs body if x > 0.
	IfPositive(x Word, body func())

	// First returns the first count lanes of type t: none or all, if count is out of
	// range, which it may be only for loads and stores of 4 bytes or more. Count must not
	// change while the Part is in use. Only the last six Parts hold; a complex one takes three.
	First(count Word, t tensor.DType) Part
	// Load reads elements of type t, and widens them to lanes. It touches no
	// memory outside part, and the other lanes are undefined. The types are
	// float16, float32, float64, and the integers that compute as int32.
	Load(t tensor.DType, from Address, part Part) Vec
	// Splat reads one element, as Load does, into every lane.
	Splat(t tensor.DType, from Address) Vec
	// Store narrows lanes to elements of type t, and writes them.
	Store(t tensor.DType, to Address, x Vec, part Part)
	// Stream is Store of a whole vector, at a multiple of its size, that passes the caches by.
	// Other threads see it after the next atomic operation.
	Stream(t tensor.DType, to Address, x Vec)
	// Prefetch asks for a line in the given level of cache. It never faults.
	Prefetch(at Address, level int)

	// Const is a value in each lane of type t. It must not be set.
	Const(t tensor.DType, value scalar.Value) Vec
	// Numbers is a constant too: first, first + step and so on.
	Numbers(first, step int32) Vec
	// Spread returns the low 32 bits of x in every lane.
	Spread(x Word) Vec
	Copy(x Vec) Vec
	Set(to, x Vec)
	// Apply computes one of the operations that scalar.Vectorise leaves, on
	// operands of type t.
	Apply(op scalar.Op, t tensor.DType, args ...Vec) Vec
	// AddProduct adds x·y to sum.
	AddProduct(t tensor.DType, sum, x, y Vec)
	// AddScaled adds to sum x times the one element at factor, for real floats.
	AddScaled(t tensor.DType, sum, x Vec, factor Address)
	// SubtractProduct takes x·y from sum, for floats.
	SubtractProduct(t tensor.DType, sum, x, y Vec)
	// LoadGroups reads a group of d's B into each lane.
	LoadGroups(d Dot, from Address) Vec
	// AddDot adds to sum the products of the groups of A in x with those of B in y.
	AddDot(d Dot, sum, x, y Vec)
	// Keep returns x in the lanes of part, and other in the rest.
	Keep(t tensor.DType, part Part, x, other Vec) Vec
	// Exchange cuts x and y into pieces of the given bytes, and returns their even
	// pieces interleaved, and their odd ones: a step of a transpose or of a fold.
	Exchange(x, y Vec, bytes int) (even, odd Vec)
	// Unzip returns every other lane of x and then of y, from lane 0 or 1 on.
	Unzip(t tensor.DType, x, y Vec, odd int) Vec
	// Zip returns the lanes of x and y in turns.
	Zip(t tensor.DType, x, y Vec) (low, high Vec)

	// Finish returns the machine code, and ends the Builder's use.
	Finish() ([]byte, error)
}
