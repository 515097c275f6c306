// Package sym is integer arithmetic on sizes that are not known yet.
//
// A Dim is a polynomial over atoms: symbols, and the few functions that
// polynomials cannot express (quotients, minima, choices). Dims are kept in a
// canonical form and interned, so a == b proves that two sizes are equal;
// a != b proves nothing. Constants fold, so code written on Dims needs no
// separate path for static shapes.
package sym

import (
	"cmp"
	"hash/fnv"
	"math"
	"unique"
)

// Dim is an integer expression. The zero Dim is the constant 0.
type Dim struct {
	offset int64
	terms  unique.Handle[node] // zero for a constant
}

type kind uint8

const (
	// A polynomial is a sorted list of sums, and a monomial a sorted list of products.
	kindSum     kind = iota // coefficient·args[0] + args[1]
	kindProduct             // args[0]·args[1], where args[0] is an atom

	kindSymbol
	kindDiv       // ⌊args[0] / args[1]⌋
	kindMin       // of args[0] and args[1]
	kindMax       // of args[0] and args[1]
	kindBroadcast // args[1] if args[0] is 1, else args[0]
	kindLess      // 1 if args[0] < args[1], else 0
	kindEqual     // 1 if args[0] is args[1], else 0
	kindSelect    // args[1] if args[0] is not 0, else args[2]
)

type node struct {
	kind        kind
	name        string
	coefficient int64
	args        [3]Dim
	bounds      interval
	depth       int
	hash        uint64 // orders nodes the same way in every process
}

// Const returns the constant n.
func Const[T int | int64](n T) Dim { return Dim{offset: int64(n)} }

// Consts returns a constant for each of ns.
func Consts[T int | int64](ns ...T) []Dim {
	dims := make([]Dim, len(ns))
	for i, n := range ns {
		dims[i] = Const(n)
	}
	return dims
}

// The constants that shapes use most.
var (
	Zero = Const(0)
	One  = Const(1)
)

// MaxSize is the longest that an axis can be.
const MaxSize = 1 << 40

// Size returns the symbol of that name that stands for the length of an axis.
func Size(name string) Dim {
	return intern(node{kind: kindSymbol, name: name, bounds: interval{0, MaxSize}})
}

// Integer returns the symbol of that name that stands for any integer.
func Integer(name string) Dim {
	return intern(node{kind: kindSymbol, name: name, bounds: anything})
}

// Int returns d's value if d is a constant.
func (d Dim) Int() (n int64, ok bool) { return d.offset, d.IsConst() }

// IsConst reports whether d is a constant.
func (d Dim) IsConst() bool { return d.terms == unique.Handle[node]{} }

// Within reports whether lo <= d <= hi whatever the symbols are.
func (d Dim) Within(lo, hi int64) bool {
	b := d.bounds()
	return lo <= b.lo && b.hi <= hi
}

// NonNegative reports whether d >= 0 whatever the symbols are.
func (d Dim) NonNegative() bool { return d.Within(0, math.MaxInt64) }

// IsDeep reports whether d is nested so deeply that building on it is unwise: evaluating it recurses.
func (d Dim) IsDeep() bool { return d.depth() > 256 }

func (d Dim) depth() int {
	if d.IsConst() {
		return 0
	}
	return d.terms.Value().depth
}

// Ints returns the values of dims if all are constants.
func Ints(dims []Dim) ([]int, bool) {
	ns := make([]int, len(dims))
	for i, d := range dims {
		if !d.IsConst() {
			return nil, false
		}
		ns[i] = int(d.offset)
	}
	return ns, true
}

func intern(n node) Dim {
	name := fnv.New64a()
	name.Write([]byte(n.name))
	n.hash = mix(mix(name.Sum64(), uint64(n.kind)), uint64(n.coefficient))
	for _, arg := range n.args {
		n.hash, n.depth = mix(n.hash, arg.hash()), max(n.depth, arg.depth()+1)
	}
	return Dim{terms: unique.Make(n)}
}

func mix(h, x uint64) uint64 {
	h = (h ^ x) * 0x9e3779b97f4a7c15
	return h ^ h>>29
}

func (d Dim) hash() uint64 {
	if d.IsConst() {
		return mix(1, uint64(d.offset))
	}
	return mix(d.terms.Value().hash, uint64(d.offset))
}

func compare(a, b Dim) int { return cmp.Compare(a.hash(), b.hash()) }

// is returns d's node if d is exactly one node of kind k.
func (d Dim) is(k kind) (node, bool) {
	if d.IsConst() || d.offset != 0 {
		return node{}, false
	}
	n := d.terms.Value()
	return n, n.kind == k
}
