package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// widestPanel is in elements of float32.
const widestPanel = 64

// levelArgs describe some rows of a panel.
type levelArgs struct {
	first          *float32
	rows           int
	shares, starts *float32
	// For each column: what measure adds to, and what scale multiplies by.
	squares, sizes, zeros, scales [widestPanel]float32
}

type levelCode struct{ measure, scale *jit.Code }

func (c levelCode) exists() bool { return c.measure != nil && c.scale != nil }

var levelCodes cache[*vec.ISA, levelCode]

func levelCodeFor(isa *vec.ISA, width int) levelCode {
	return levelCodes.get(&isa, func() levelCode {
		code := func(name string, emit func(floatEmitter, int)) *jit.Code {
			return generate(isa, name, func(b vec.Builder) bool {
				e := newFloatEmitter(b, isa)
				emit(e, width/e.lanes)
				return true
			})
		}
		return levelCode{code("measure columns", floatEmitter.measureColumns), code("scale columns", floatEmitter.scaleColumns)}
	})
}

// columns loads so many vectors of an array in the arguments.
func (e floatEmitter) columns(offset uintptr, vectors int) (xs []vec.Vec) {
	for v := range vectors {
		xs = append(xs, e.Load(e.lane, e.field(offset+uintptr(v*e.bytes())), vec.All))
	}
	return xs
}

func (e floatEmitter) measureColumns(vectors int) {
	var args levelArgs
	arrays := []uintptr{unsafe.Offsetof(args.squares), unsafe.Offsetof(args.sizes), unsafe.Offsetof(args.zeros)}
	squares, sizes, zeros := e.columns(arrays[0], vectors), e.columns(arrays[1], vectors), e.columns(arrays[2], vectors)
	row, zero, one := e.word(unsafe.Offsetof(args.first)), e.zero(), e.Copy(e.number(1))
	e.Loop(e.word(unsafe.Offsetof(args.rows)), 1, func() {
		for v := range vectors {
			x := e.Load(e.lane, vec.At(row, v*e.bytes()), vec.All)
			e.AddProduct(e.lane, squares[v], x, x)
			e.Set(sizes[v], e.op(scalar.OpAdd, sizes[v], e.op(scalar.OpAbs, x)))
			e.Set(zeros[v], e.op(scalar.OpAdd, zeros[v], e.op(scalar.OpSelect, e.op(scalar.OpEqual, x, zero), one, zero)))
		}
		e.AddConst(row, vectors*e.bytes())
	})
	for i, sums := range [][]vec.Vec{squares, sizes, zeros} {
		for v, sum := range sums {
			e.Store(e.lane, e.field(arrays[i]+uintptr(v*e.bytes())), sum, vec.All)
		}
	}
}

func (e floatEmitter) scaleColumns(vectors int) {
	var args levelArgs
	scales, starts := e.columns(unsafe.Offsetof(args.scales), vectors), make([]vec.Vec, vectors)
	for v := range starts {
		starts[v] = e.zero()
	}
	row, share, one := e.word(unsafe.Offsetof(args.first)), e.word(unsafe.Offsetof(args.shares)), e.First(e.ConstWord(1), e.lane)
	scaleRow := func() (xs []vec.Vec) {
		squares := e.zero()
		for v, scale := range scales {
			x := e.op(scalar.OpMul, scale, e.Load(e.lane, vec.At(row, v*e.bytes()), vec.All))
			e.Store(e.lane, vec.At(row, v*e.bytes()), x, vec.All)
			e.AddProduct(e.lane, squares, x, x)
			xs = append(xs, x)
		}
		e.Store(e.lane, vec.At(share, 0), e.op(scalar.OpAdd, e.across(scalar.OpAdd, squares), e.Splat(e.lane, vec.At(share, 0))), one)
		e.AddConst(row, vectors*e.bytes())
		e.AddConst(share, e.lane.Size())
		return xs
	}
	rows := e.word(unsafe.Offsetof(args.rows))
	e.Loop(rows, pairedSteps, func() {
		for _, add := range []func(tensor.DType, vec.Vec, vec.Vec, vec.Vec){e.SubtractProduct, e.AddProduct} {
			first, second := scaleRow(), scaleRow()
			for v, start := range starts {
				add(e.lane, start, first[v], second[v])
			}
			scaleRow()
		}
	})
	e.Loop(rows, 1, func() { scaleRow() })
	to := e.word(unsafe.Offsetof(args.starts))
	for v, start := range starts {
		e.Store(e.lane, vec.At(to, v*e.bytes()), start, vec.All)
	}
}
