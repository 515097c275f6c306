package cpu

import (
	"slices"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/tensor"
)

// asMatVec returns f or its transpose, whichever has C's adjacent elements along M, and which operand is then the matrix.
func asMatVec(f *nest.Contraction) (_ *nest.Contraction, matrix, vector int) {
	if f.M.Size == 1 || f.N.Size > 1 && f.N.Strides[nest.C] == 1 {
		return f.Transposed(), nest.B, nest.A
	}
	return f, nest.A, nest.B
}

func matVecPorts(f *nest.Contraction) []port {
	ports := portsOf(f.Operands, &f.N, &f.M)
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
// transposing the matrix, or so few rows that tiles would leave half their lanes idle. Longer sums hide the folding.
func beatsTiles(m machine, f *nest.Contraction) bool {
	f, _, _ = asMatVec(f)
	vectors, k, halfIdle := f.N.Size, f.K.Size, 2*f.M.Size*f.Operands[nest.A].DType.Compute().Size() <= m.isa.Bytes
	return vectors <= 6 || vectors <= 16 && k >= 64 || halfIdle && k >= 256
}

// newMatVec plans the dot products of a matrix's rows with each of some vectors, or returns nil
// if a Reduce must do. Several rows share each load of a vector, and a vector's worth
// of rows share the folding of their lanes and the epilogue.
func newMatVec(m machine, f *nest.Contraction) step {
	if !suitsMatVec(m, f) {
		return nil
	}
	p := matVec{operands: f.Operands}
	p.form, p.matrix, p.vector = asMatVec(f)
	f, p.ports = p.form, matVecPorts(p.form)
	a, b := p.operands[p.matrix], p.operands[p.vector]
	p.key.tileKey = tileKey{isa: m.isa, sum: a.DType.Compute(), a: a.DType, b: b.DType}
	p.key.setEpilogue(f.Value, p.ports)
	p.key.far = m.streamsIn(a) && !m.hasSmallL2() && f.N.Size == 1
	batch, lanes := f.Batch[0], m.isa.Bytes/p.key.sum.Size()
	groups, fewestParts := ceilDiv(f.M.Size, lanes), 1
	tasks := m.tasksFor(2*float64(batch.Size*f.N.Size*groups)*float64(f.K.Size+lanes), batch.Size*f.N.Size*groups)
	if f.N.Size > 1 { // the batch is pairs of vectors, for all of which a part of the matrix stays in the cache
		batch.Size, fewestParts = f.N.Size/2, ceilDiv(f.M.Size*f.K.Size*a.DType.Size(), m.l2/4)
		for i, stride := range f.N.Strides {
			batch.Strides[i] = 2 * stride
		}
	}
	batch.Strides[p.matrix], batch.Strides[p.vector] = batch.Strides[nest.A], batch.Strides[nest.B]
	parts := min(max(ceilDiv(tasks, batch.Size), fewestParts), groups)
	var s directStep
	for part := range parts {
		first, end := share(groups, parts, part)
		calls, ok := p.calls(interval{first, end}, interval{0, min(f.N.Size, 2)})
		s = append(s, Direct{rows: calls}.over(&batch, p.operands, min(ceilDiv(tasks, parts), batch.Size))...)
		if ok && f.N.Size > 1 && f.N.Size%2 == 1 {
			s[len(s)-1].after, ok = p.calls(interval{first, end}, interval{f.N.Size - 1, f.N.Size})
		}
		if !ok {
			return nil
		}
	}
	return s
}

// A matVec is what the tasks of newMatVec share.
type matVec struct {
	form           *nest.Contraction
	operands       []nest.Operand // in the arguments' order, which matrix and vector index
	matrix, vector int
	ports          []port
	key            matVecKey
}

// calls multiplies some groups of rows by one or two vectors. It reports whether there is code for that.
func (p *matVec) calls(groups, vectors interval) (calls []directRows, ok bool) {
	f, key := p.form, p.key
	lanes, row, next := key.isa.Bytes/key.sum.Size(), f.M.Strides[nest.A]*key.a.Size(), f.N.Strides[nest.B]*key.b.Size()
	whole := min(groups.end, f.M.Size/lanes)
	for i, run := range [2]interval{{groups.first, whole}, {whole, groups.end}} {
		if run.len() == 0 {
			continue
		}
		key.rows, key.vectors = [2]int{lanes, f.M.Size % lanes}[i], vectors.len()
		call := directRows{code: matVecCode(&key)}
		if call.code == nil {
			return nil, false
		}
		call.args.rows, call.args.cols = run.len(), f.K.Size
		for j, port := range p.ports {
			call.args.views[j].row = port.row * port.dtype.Size()
		}
		call.args.views[len(p.ports)].row, call.args.views[len(p.ports)+1].row = row, next
		call.views = append(epilogueAddresses(f, p.ports, vectors.first, run.first*lanes),
			address{operand: p.matrix, offset: run.first * lanes * row}, address{operand: p.vector, offset: vectors.first * next})
		calls = append(calls, call)
	}
	return calls, true
}
