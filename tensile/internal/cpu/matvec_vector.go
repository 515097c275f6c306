package cpu

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

type matVecKey struct {
	tileKey
	rows    int // in a group
	vectors int // 1 or 2
}

var matVecCodes cache[matVecKey, *jit.Code]

// matVecCode takes a rowsArgs, whose rows count groups. Its views are the output, the
// epilogue's inputs, the matrix and the vectors.
func matVecCode(key *matVecKey) *jit.Code {
	return matVecCodes.get(key, func() *jit.Code {
		return generate(key.isa, fmt.Sprintf("matvec %v rows=%d vectors=%d", key.a, key.rows, key.vectors), func(b vec.Builder) (ok bool) {
			e := matVecEmitter{matVecKey: *key, stored: storable(key.value, key.operands[0].dtype)}
			if e.emitter, ok = newEmitter(b, key.isa, e.operands[:], 1, e.stored, scalar.Int(key.sum, 0)); ok {
				e.emit()
			}
			return ok
		})
	})
}

type matVecEmitter struct {
	emitter
	matVecKey
	stored      scalar.Expr
	row, stride vec.Word // the matrix's next row, and the bytes from one to another
	zero        vec.Vec
}

// rowsAtOnce is how many rows share a load of the vector.
const rowsAtOnce = 4

// pointer returns a view's first row or its second.
func (e *matVecEmitter) pointer(view, row int) vec.Word {
	first, stride := e.viewFields(unsafe.Offsetof(rowsArgs{}.views), view)
	pointer := e.LoadWord(first)
	if row > 0 {
		e.AddWord(pointer, e.LoadWord(stride))
	}
	return pointer
}

func (e *matVecEmitter) emit() {
	_, stride := e.viewFields(unsafe.Offsetof(rowsArgs{}.views), e.count)
	e.row, e.stride, e.zero = e.pointer(e.count, 0), e.LoadWord(stride), e.constant(scalar.Root(scalar.Int(e.sum, 0)))
	column := e.ConstWord(0)
	e.Loop(e.word(unsafe.Offsetof(rowsArgs{}.rows)), 1, func() {
		folded := make([][]vec.Vec, e.vectors)
		for first := 0; first < e.lanes; first += rowsAtOnce {
			for j, totals := range e.dots(min(e.rows-first, rowsAtOnce)) {
				folded[j] = append(folded[j], e.fold(totals[:min(rowsAtOnce, e.lanes)], e.sum.Size()))
			}
		}
		for j := range folded {
			e.finish(e.fold(folded[j], rowsAtOnce*e.sum.Size()), j, column)
		}
		e.advance(column, 1)
	})
}

// fold adds neighbouring pieces of the given bytes, then twice that and so on, until xs
// have become one vector. When there were as many as lanes, lane i is the total of xs[i].
func (e *matVecEmitter) fold(xs []vec.Vec, bytes int) vec.Vec {
	for ; len(xs) > 1; xs, bytes = xs[:len(xs)/2], 2*bytes {
		for i := range len(xs) / 2 {
			even, odd := e.Exchange(xs[2*i], xs[2*i+1], bytes)
			xs[i] = e.Apply(scalar.OpAdd, e.sum, even, odd)
		}
	}
	return xs[0]
}

// dots returns rowsAtOnce registers for each vector: those whose lanes add up to the next n rows' dot products, and then zeros.
// A row has two sums: one for each vector, or else two that take turns.
func (e *matVecEmitter) dots(n int) (totals [][]vec.Vec) {
	var xs []vec.Word
	for j := range e.vectors {
		totals, xs = append(totals, slices.Repeat([]vec.Vec{e.zero}, rowsAtOnce)), append(xs, e.pointer(e.count+1, j))
	}
	if n <= 0 {
		return totals
	}
	rows, sums := make([]vec.Word, n), make([][2]vec.Vec, n)
	for i := range rows {
		rows[i], sums[i] = e.CopyWord(e.row), [2]vec.Vec{e.Copy(e.zero), e.Copy(e.zero)}
		e.AddWord(e.row, e.stride)
	}
	left, k := e.word(unsafe.Offsetof(rowsArgs{}.cols)), e.ConstWord(0)
	var ahead vec.Word // from a row to the same place in the next rows
	if e.far {
		ahead = e.ConstWord(0)
		for range rowsAtOnce {
			e.AddWord(ahead, e.stride)
		}
	}
	step := func(width int, part vec.Part) {
		if bytes := width * e.lanes * e.a.Size(); e.far && width > 1 {
			for line := 0; line < bytes; line += cacheLine {
				for _, row := range rows {
					e.Prefetch(vec.Address{Base: row, Index: ahead, Scale: 1, Offset: line}, fetchLevel)
				}
			}
			e.AddConst(ahead, bytes)
		}
		load := func(t tensor.DType, from vec.Word, v int) vec.Vec {
			return e.Keep(e.sum, part, e.load(t, e.element(from, k, t, v), part), e.zero)
		}
		for v := range width {
			ys := make([]vec.Vec, len(xs))
			for j, x := range xs {
				ys[j] = load(e.b, x, v)
			}
			for i, row := range rows {
				a := load(e.a, row, v)
				for j, y := range ys {
					e.AddProduct(e.sum, sums[i][(v*len(ys)+j)%2], a, y)
				}
			}
		}
		e.advance(k, width)
	}
	e.Loop(left, 2*e.lanes, func() { step(2, vec.All) })
	e.IfPositive(left, func() {
		e.Loop(left, e.lanes, func() { step(1, vec.All) })
		e.IfPositive(left, func() { step(1, e.First(left, e.sum)) })
	})
	for i, pair := range sums {
		if e.vectors == 2 {
			totals[0][i], totals[1][i] = pair[0], pair[1]
		} else {
			totals[0][i] = e.Apply(scalar.OpAdd, e.sum, pair[0], pair[1])
		}
	}
	return totals
}

// finish applies the epilogue to a group's sums, and stores them.
func (e *matVecEmitter) finish(sums vec.Vec, vector int, column vec.Word) {
	part := vec.All
	if e.rows < e.lanes {
		part = e.First(e.ConstWord(e.rows), e.lane)
	}
	value := e.newBatch(1, func(x scalar.Expr, _ int) vec.Vec {
		switch n := scalar.Root(x); {
		case n.Op == scalar.OpResult:
			return sums
		case n.Op != scalar.OpArg:
			return 0
		case e.operands[1+n.Index].perRow:
			return e.splat(e.operands[1+n.Index].dtype, vec.At(e.pointer(1+n.Index, vector), 0))
		default:
			t := e.operands[1+n.Index].dtype
			return e.load(t, e.element(e.pointer(1+n.Index, vector), column, t, 0), part)
		}
	}).eval(e.stored)[0]
	e.store(e.operands[0].dtype, e.element(e.pointer(0, vector), column, e.operands[0].dtype, 0), value, part)
}
