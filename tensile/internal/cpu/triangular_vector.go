package cpu

import (
	"fmt"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// triangleRows is the height of a tile, which two pointers into A must reach.
const triangleRows = 6

func (m machine) triangleShape(t tensor.DType) tileShape {
	switch {
	case m.isa == nil:
		return tileShape{rows: triangleRows, vectors: portableTriangleWidth, lanes: 1}
	case t.IsComplex(): // a vector takes two registers
		return tileShape{rows: triangleRows, vectors: m.isa.Registers / 16, lanes: 2 * m.isa.Bytes / t.Size()}
	}
	return tileShape{rows: triangleRows, vectors: m.isa.Registers / 8, lanes: m.isa.Bytes / t.Size()}
}

// triangleArgs describe a run of tiles down one panel.
type triangleArgs struct {
	a, b view // at the first tile's first row
	// x holds what A multiplies, in whole vectors: the rows of the solution, or
	// those of B before they were overwritten.
	x     unsafe.Pointer
	scale unsafe.Pointer
	above int // rows before the first tile
	tiles int
	tail  int // in a ragged tile, the lanes of its last vector
}

// A triangleKey is all that the code depends on.
type triangleKey struct {
	isa   *vec.ISA
	dtype tensor.DType
	nest.TriangularMode
	backward      bool // A's rows run towards lower addresses
	rows, vectors int
	ragged        bool
}

var triangleCodes cache[triangleKey, *jit.Code]

func triangleCode(key *triangleKey) *jit.Code {
	return triangleCodes.get(key, func() *jit.Code {
		name := fmt.Sprintf("triangle %v rows=%d vectors=%d", key.dtype, key.rows, key.vectors)
		return generate(key.isa, name, func(b vec.Builder) bool {
			t, ok := triangleEmitter{triangleKey: *key}, false
			if t.emitter, ok = newEmitter(b, key.isa, []operand{{dtype: key.dtype}}, 1); ok {
				t.emit()
			}
			return ok
		})
	})
}

// A triangleEmitter generates a tile that sums the rows above it as a product's
// tile does, and then works through its own little triangle in registers.
type triangleEmitter struct {
	emitter
	triangleKey
	sums     [][]vec.Vec
	last     vec.Part
	pointers [2]vec.Word // to the current column of A, in rows 0 and 3 of the tile
	aRow, x  vec.Word
}

func (t *triangleEmitter) emit() {
	var args triangleArgs
	word := func(offset uintptr) vec.Word { return t.LoadWord(t.field(offset)) }
	aFirst, aRow := t.viewFields(unsafe.Offsetof(args.a), 0)
	bFirst, bRow := t.viewFields(unsafe.Offsetof(args.b), 0)
	a, b, above := t.LoadWord(aFirst), t.LoadWord(bFirst), word(unsafe.Offsetof(args.above))
	if t.aRow = t.LoadWord(aRow); t.ragged {
		t.last = t.First(word(unsafe.Offsetof(args.tail)), t.lane)
	}
	t.Loop(word(unsafe.Offsetof(args.tiles)), 1, func() {
		t.x, t.sums = word(unsafe.Offsetof(args.x)), make([][]vec.Vec, t.rows)
		for row := range t.rows {
			if row%3 == 0 {
				t.pointers[row/3] = t.CopyWord(a)
			}
			t.AddWord(a, t.aRow)
			for range t.vectors {
				t.sums[row] = append(t.sums[row], t.Copy(t.constant(scalar.Root(scalar.Int(t.dtype, 0)))))
			}
		}
		t.sumAbove(t.CopyWord(above))
		for row := range t.rows {
			t.finishRow(row, b)
			t.AddWord(b, t.LoadWord(bRow))
		}
		t.AddConst(above, t.rows)
	})
}

// step is the bytes from one column of A to the next.
func (t *triangleEmitter) step() int {
	if t.backward {
		return -t.dtype.Size()
	}
	return t.dtype.Size()
}

// coefficient returns an element of A, k columns after the current one, in every lane.
func (t *triangleEmitter) coefficient(row, k int) vec.Vec {
	at := vec.At(t.pointers[row/3], k*t.step())
	if at.Scale = row % 3; at.Scale > 0 {
		at.Index = t.aRow
	}
	a := t.Splat(t.dtype, at)
	if !t.ConjA {
		return a
	}
	re, im := t.parts(a)
	return t.Apply(scalar.OpComplex, t.lane, re, t.Apply(scalar.OpNeg, t.lane, im))
}

func (t *triangleEmitter) parts(z vec.Vec) (re, im vec.Vec) {
	return t.Apply(scalar.OpReal, t.dtype, z), t.Apply(scalar.OpImag, t.dtype, z)
}

// offset returns the bytes to a vector of a row of x or B, with k whole rows of x before it.
func (t *triangleEmitter) offset(k, vector int) int {
	return (k*t.vectors + vector) * t.lanes * t.dtype.Size()
}

// In x, a complex vector is its real parts and then its imaginary ones, which spares shuffles.
func (t *triangleEmitter) loadX(k, vector int) vec.Vec {
	x := t.Load(t.lane, vec.At(t.x, t.offset(k, vector)), vec.All)
	if !t.dtype.IsComplex() {
		return x
	}
	return t.Apply(scalar.OpComplex, t.lane, x, t.Load(t.lane, vec.At(t.x, t.offset(k, vector)+t.isa.Bytes), vec.All))
}

func (t *triangleEmitter) storeX(k, vector int, x vec.Vec) {
	if t.dtype.IsComplex() {
		var im vec.Vec
		x, im = t.parts(x)
		t.Store(t.lane, vec.At(t.x, t.offset(k, vector)+t.isa.Bytes), im, vec.All)
	}
	t.Store(t.lane, vec.At(t.x, t.offset(k, vector)), x, vec.All)
}

// add adds column k of A, from a row down, times xs to the sums.
func (t *triangleEmitter) add(first, k int, xs []vec.Vec) {
	for row := first; row < t.rows; row++ {
		a := t.coefficient(row, k)
		for v, x := range xs {
			t.AddProduct(t.dtype, t.sums[row][v], a, x)
		}
	}
}

func (t *triangleEmitter) sumAbove(count vec.Word) {
	for _, unroll := range []int{2, 1} {
		t.Loop(count, unroll, func() {
			for k := range unroll {
				xs := make([]vec.Vec, t.vectors)
				for v := range xs {
					xs[v] = t.loadX(k, v)
				}
				t.add(0, k, xs)
			}
			t.AddConst(t.x, t.offset(unroll, 0))
			for _, pointer := range t.pointers[:ceilDiv(t.rows, 3)] {
				t.AddConst(pointer, unroll*t.step())
			}
		})
	}
	// Under new names, sums that are crowded out of the registers are spilled only after the loop.
	for _, sums := range t.sums {
		for v := range sums {
			sums[v] = t.Copy(sums[v])
		}
	}
}

// finishRow replaces one row of B, at b, and adds its share to the rows below.
func (t *triangleEmitter) finishRow(row int, b vec.Word) {
	scaled := func(x vec.Vec) vec.Vec {
		if !t.Scaled {
			return x
		}
		scale := t.LoadWord(t.field(unsafe.Offsetof(triangleArgs{}.scale)))
		return t.Apply(scalar.OpMul, t.dtype, t.Splat(t.dtype, vec.At(scale, 0)), x)
	}
	divide := func(x vec.Vec) vec.Vec { return x }
	if t.Solve && !t.UnitDiagonal {
		divide = t.divider(t.coefficient(row, row))
	}
	xs := make([]vec.Vec, t.vectors)
	for v, sum := range t.sums[row] {
		at, part := vec.At(b, t.offset(0, v)), vec.All
		if v == t.vectors-1 {
			part = t.last
		}
		var result vec.Vec
		switch xs[v] = t.Load(t.dtype, at, part); {
		case t.Solve:
			result = divide(t.Apply(scalar.OpSub, t.dtype, scaled(xs[v]), sum))
			xs[v] = result
		case t.UnitDiagonal:
			result = scaled(t.Apply(scalar.OpAdd, t.dtype, sum, xs[v]))
		default:
			t.AddProduct(t.dtype, sum, t.coefficient(row, row), xs[v])
			result = scaled(sum)
		}
		t.storeX(row, v, xs[v])
		t.Store(t.dtype, at, result, part)
	}
	t.add(row+1, row, xs)
}

// divider returns a function that divides by d. A reciprocal could overflow where
// the quotient does not. So could the square of a complex d, which is therefore scaled first.
func (t *triangleEmitter) divider(d vec.Vec) func(x vec.Vec) vec.Vec {
	do := func(op scalar.Op, args ...vec.Vec) vec.Vec { return t.Apply(op, t.lane, args...) }
	if !t.dtype.IsComplex() {
		return func(x vec.Vec) vec.Vec { return do(scalar.OpDiv, x, d) }
	}
	re, im := t.parts(d)
	size := do(scalar.OpMax, do(scalar.OpAbs, re), do(scalar.OpAbs, im))
	unitRe, unitIm := do(scalar.OpDiv, re, size), do(scalar.OpDiv, im, size)
	norm := do(scalar.OpMulAdd, unitRe, re, do(scalar.OpMul, unitIm, im))
	turn := do(scalar.OpComplex, unitRe, do(scalar.OpNeg, unitIm))
	return func(x vec.Vec) vec.Vec {
		re, im := t.parts(t.Apply(scalar.OpMul, t.dtype, x, turn))
		return do(scalar.OpComplex, do(scalar.OpDiv, re, norm), do(scalar.OpDiv, im, norm))
	}
}
