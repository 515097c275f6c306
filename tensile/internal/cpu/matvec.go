package cpu

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// asMatVec returns f or its transpose, such that C is dense along M, and which operand is then the matrix.
func asMatVec(f *nest.Contraction) (_ *nest.Contraction, matrix, vector int) {
	if f.M.Size == 1 || f.N.Size > 1 && f.N.Strides[nest.C] == 1 {
		return f.Transposed(), nest.B, nest.A
	}
	return f, nest.A, nest.B
}

func matVecPorts(f *nest.Contraction) []port {
	ports := portsOf(f.Operands, &nest.Axis{}, &f.M)
	return slices.Concat(ports[:1], ports[f.FirstInput:])
}

func suitsMatVec(m machine, f *nest.Contraction) bool {
	const fewestRows = 3
	f, _, _ = asMatVec(f)
	sum := f.Operands[nest.A].DType.Compute()
	return m.isa != nil && (sum == tensor.Float32 || sum == tensor.Float64) && f.M.Size >= fewestRows &&
		f.K.Size <= maxFusedRow && f.K.Strides[nest.A] == 1 && f.K.Strides[nest.B] == 1 &&
		len(f.Batch) == 1 && (f.N.Size == 1 || f.Batch[0].Size == 1) && len(f.Operands) <= MaxDirect &&
		!slices.ContainsFunc(matVecPorts(f), func(p port) bool { return p.isStaged() })
}

// beatsTiles reports whether f, which suits a matVec, has too few vectors to repay
// transposing the matrix, or so few rows that tiles would leave half their lanes idle.
func beatsTiles(m machine, f *nest.Contraction) bool {
	const fewVectors, longSum = 6, 256
	f, _, _ = asMatVec(f)
	return f.N.Size <= fewVectors || 2*f.M.Size*f.Operands[nest.A].DType.Compute().Size() <= m.isa.Bytes && f.K.Size >= longSum
}

// newMatVec plans the dot products of a matrix's rows with each of some vectors, or returns nil
// if a Reduce must do. Several rows share each load of a vector, and a vector's worth
// of rows share the folding of their lanes and the epilogue.
func newMatVec(m machine, f *nest.Contraction) step {
	if !suitsMatVec(m, f) {
		return nil
	}
	operands := f.Operands
	f, matrix, vector := asMatVec(f)
	sum, ports := operands[matrix].DType.Compute(), matVecPorts(f)
	key := matVecKey{tileKey: tileKey{isa: m.isa, sum: sum, a: operands[matrix].DType, b: operands[vector].DType}}
	key.setEpilogue(f.Value, ports)
	key.far = m.streamsIn(operands[matrix]) && !m.hasSmallL2()
	batch, lanes := f.Batch[0], m.isa.Bytes/sum.Size()
	groups, fewestParts := ceilDiv(f.M.Size, lanes), 1
	if f.N.Size > 1 { // the vectors are a batch, for all of which a part of the matrix stays in the cache
		batch, fewestParts, key.far = f.N, ceilDiv(f.M.Size*f.K.Size*key.a.Size(), m.l2/4), false
	}
	batch.Strides[matrix], batch.Strides[vector] = batch.Strides[nest.A], batch.Strides[nest.B]

	tasks := m.tasksFor(2*float64(batch.Size*groups)*float64(f.K.Size+lanes), batch.Size*groups)
	parts := min(max(ceilDiv(tasks, batch.Size), fewestParts), groups)
	var s directStep
	for part := range parts {
		first, end := share(groups, parts, part)
		whole := min(end, f.M.Size/lanes)
		var d Direct
		for i, run := range [2]interval{{first, whole}, {whole, end}} {
			if run.len() == 0 {
				continue
			}
			key.rows = [2]int{lanes, f.M.Size % lanes}[i]
			call := directRows{code: matVecCode(&key)}
			if call.code == nil {
				return nil
			}
			row := f.M.Strides[nest.A] * key.a.Size()
			call.args.rows, call.args.cols, call.args.views[len(ports)].row = run.len(), f.K.Size, row
			call.views = append(epilogueAddresses(f, ports, 0, run.first*lanes), address{operand: matrix, offset: run.first * lanes * row}, address{operand: vector})
			d.rows = append(d.rows, call)
		}
		s = append(s, d.over(&batch, operands, min(ceilDiv(tasks, parts), batch.Size))...)
	}
	return s
}

type matVecKey struct {
	tileKey
	rows int // in a group
}

var matVecCodes cache[matVecKey, *jit.Code]

// matVecCode takes a rowsArgs, whose rows count groups. Its views are the output, the
// epilogue's inputs, the matrix and the vector.
func matVecCode(key *matVecKey) *jit.Code {
	return matVecCodes.get(key, func() *jit.Code {
		return generate(key.isa, fmt.Sprintf("matvec %v rows=%d", key.a, key.rows), func(b vec.Builder) (ok bool) {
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

func (e *matVecEmitter) pointer(view int) vec.Word {
	first, _ := e.viewFields(unsafe.Offsetof(rowsArgs{}.views), view)
	return e.LoadWord(first)
}

func (e *matVecEmitter) emit() {
	_, stride := e.viewFields(unsafe.Offsetof(rowsArgs{}.views), e.count)
	e.row, e.stride, e.zero = e.pointer(e.count), e.LoadWord(stride), e.constant(scalar.Root(scalar.Int(e.sum, 0)))
	column := e.ConstWord(0)
	e.Loop(e.word(unsafe.Offsetof(rowsArgs{}.rows)), 1, func() {
		var folded []vec.Vec
		for first := 0; first < e.lanes; first += rowsAtOnce {
			folded = append(folded, e.fold(e.dots(min(e.rows-first, rowsAtOnce)), e.sum.Size()))
		}
		e.finish(e.fold(folded, rowsAtOnce*e.sum.Size()), column)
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

// dots returns rowsAtOnce vectors: those whose lanes add up to the next n rows' dot products, and then zeros.
func (e *matVecEmitter) dots(n int) []vec.Vec {
	totals := slices.Repeat([]vec.Vec{e.zero}, rowsAtOnce)
	if n <= 0 {
		return totals
	}
	rows, sums := make([]vec.Word, n), make([][2]vec.Vec, n)
	for i := range rows {
		rows[i], sums[i] = e.CopyWord(e.row), [2]vec.Vec{e.Copy(e.zero), e.Copy(e.zero)}
		e.AddWord(e.row, e.stride)
	}
	x, left, k := e.pointer(e.count+1), e.word(unsafe.Offsetof(rowsArgs{}.cols)), e.ConstWord(0)
	var ahead vec.Word // from a row to the same place in the next rows
	if e.far {
		ahead = e.ConstWord(0)
		for range rowsAtOnce {
			e.AddWord(ahead, e.stride)
		}
	}
	step := func(vectors int, part vec.Part) {
		if bytes := vectors * e.lanes * e.a.Size(); e.far && vectors > 1 {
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
		for v := range vectors {
			y := load(e.b, x, v)
			for i, row := range rows {
				e.AddProduct(e.sum, sums[i][v], load(e.a, row, v), y)
			}
		}
		e.advance(k, vectors)
	}
	e.Loop(left, 2*e.lanes, func() { step(2, vec.All) })
	e.IfPositive(left, func() {
		e.Loop(left, e.lanes, func() { step(1, vec.All) })
		e.IfPositive(left, func() { step(1, e.First(left, e.sum)) })
	})
	for i, pair := range sums {
		totals[i] = e.Apply(scalar.OpAdd, e.sum, pair[0], pair[1])
	}
	return totals
}

// finish applies the epilogue to a group's sums, and stores them.
func (e *matVecEmitter) finish(sums vec.Vec, column vec.Word) {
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
			return e.splat(e.operands[1+n.Index].dtype, vec.At(e.pointer(1+n.Index), 0))
		default:
			t := e.operands[1+n.Index].dtype
			return e.load(t, e.element(e.pointer(1+n.Index), column, t, 0), part)
		}
	}).eval(e.stored)[0]
	e.store(e.operands[0].dtype, e.element(e.pointer(0), column, e.operands[0].dtype, 0), value, part)
}
