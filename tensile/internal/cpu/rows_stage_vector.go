package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
)

// A stageEmitter generates one stage's part of the code.
type stageEmitter struct {
	*rowsEmitter
	rowStage
	next *stageEmitter

	left     vec.Word   // rows, with the current one, or 0 before its first; none if it is the only stage
	pointers []vec.Word // to its current row of each operand that it uses
	counters []counting
	fetches  []int     // the operands that it fetches ahead: as a rule, those that it is the first to read
	given    []vec.Vec // the results of earlier stages, for each pass

	uniform map[scalar.Expr]vec.Vec // values that hold for the whole of the current row
	sums    [][]vec.Vec             // for each of its passes
}

// newStage points the next of f's stages at the first row.
func (r *rowsEmitter) newStage(stage rowStage, f formula) *stageEmitter {
	s := &stageEmitter{
		rowsEmitter: r, rowStage: stage, pointers: make([]vec.Word, len(r.operands)),
		counters: make([]counting, r.buffer), given: make([]vec.Vec, len(f.passes)),
	}
	reads := formula{s.passes, s.values}.reads()
	for i, op := range r.operands[:r.buffer] {
		if i < r.outputs && s.values == nil || i >= r.outputs && !reads[i-r.outputs] {
			continue
		}
		first, _ := r.viewFields(unsafe.Offsetof(rowsArgs{}.views), i)
		if s.pointers[i] = r.LoadWord(first); op.counts {
			s.counters[i] = r.startCounting(s.pointers[i])
		}
		if op.again || op.ahead != 0 && !slices.ContainsFunc(r.stages, func(earlier *stageEmitter) bool { return earlier.pointers[i] != 0 }) {
			s.fetches = append(s.fetches, i)
		}
	}
	for _, pass := range s.results {
		s.given[pass] = r.Copy(r.constant(scalar.Root(f.passes[pass].Identity)))
	}
	return s
}

// ifActive runs body if the stage has a row.
func (s *stageEmitter) ifActive(body func()) {
	if s.left == 0 {
		body()
	} else {
		s.IfPositive(s.left, body)
	}
}

// begin prepares for a row. Without one, the stage points at its first or its last, and so may still do this.
func (s *stageEmitter) begin() {
	s.uniform, s.sums = map[scalar.Expr]vec.Vec{}, make([][]vec.Vec, len(s.passes))
	for i, p := range s.passes {
		s.hoist(p.Value)
		for range min(s.width, mostSums) {
			s.sums[i] = append(s.sums[i], s.Copy(s.constant(scalar.Root(p.Identity))))
		}
	}
	for i, value := range s.values {
		if !s.operands[i].perRow {
			s.hoist(value)
		}
	}
	for i := range s.counters {
		if s.counters[i].row != 0 {
			s.counters[i].startRow(s.emitter)
		}
	}
}

// hoist computes the parts of e that don't change along the row.
func (s *stageEmitter) hoist(e scalar.Expr) {
	b := s.newBatch(1, func(x scalar.Expr, _ int) vec.Vec {
		switch n := scalar.Root(x); {
		case n.Op == scalar.OpResult:
			return s.given[n.Index]
		case n.Op == scalar.OpArg && s.uniform[x] == 0:
			return s.splat(s.operands[s.outputs+n.Index].dtype, vec.At(s.pointers[s.outputs+n.Index], 0))
		}
		return s.uniform[x]
	})
	varies := varying(s.operands[s.outputs:], []scalar.Expr{e})
	for _, x := range scalar.Order(e) {
		if !varies[x] {
			s.uniform[x] = b.eval(x)[0]
		}
	}
}

// at returns the address of one of the current vectors of an operand.
func (s *stageEmitter) at(operand, vector int) vec.Address {
	return s.element(s.pointers[operand], s.column, s.operands[operand].dtype, vector)
}

// emitVectors computes so many vectors of the row. All the outputs are computed before any is stored, since one may be an input.
func (s *stageEmitter) emitVectors(width int, part vec.Part) {
	for _, i := range s.fetches {
		for line := 0; line < width*s.lanes*s.operands[i].dtype.Size() && part == vec.All; line += cacheLine {
			at := s.at(i, 0)
			if at.Offset = line + int(s.operands[i].ahead); s.operands[i].again && s.next == nil {
				at.Offset += int(s.operands[i].ahead)
			}
			s.Prefetch(at, fetchLevel)
		}
	}
	b := s.newBatch(width, func(x scalar.Expr, i int) vec.Vec {
		n := scalar.Root(x)
		switch operand := s.outputs + n.Index; {
		case n.Op != scalar.OpArg || s.uniform[x] != 0:
			return s.uniform[x]
		case operand >= s.buffer:
			return s.Load(s.lane, s.at(operand, i), vec.All)
		case s.operands[operand].counts:
			return s.counters[operand].take(s.emitter)
		default:
			return s.load(s.operands[operand].dtype, s.at(operand, i), part)
		}
	})
	for _, pass := range s.leaves {
		value := scalar.Leaf(scalar.OpArg, s.buffer-s.outputs+pass, s.lane)
		if pass >= s.first {
			value = s.passes[pass-s.first].Value
		}
		for i, x := range b.eval(value) {
			s.Store(s.lane, s.next.at(s.buffer+pass, i), x, vec.All)
		}
	}
	for i, p := range s.passes {
		var keep func(int, vec.Vec) vec.Vec
		if part != vec.All {
			keep = func(_ int, x vec.Vec) vec.Vec { return s.Keep(s.lane, part, x, s.constant(scalar.Root(p.Identity))) }
		}
		b.accumulate(p, s.sums[i], keep)
	}
	for out, value := range s.values {
		if !s.operands[out].perRow {
			b.eval(value)
		}
	}
	for out, value := range s.values {
		for i := 0; i < width && !s.operands[out].perRow; i++ {
			s.put(s.operands[out], s.at(out, i), b.eval(value)[i], part)
		}
	}
}

// end finishes a row, hands its results on, and moves to the next.
func (s *stageEmitter) end() {
	for i, p := range s.passes {
		s.given[s.first+i] = s.total(p, s.sums[i])
	}
	for i, value := range s.values {
		if s.operands[i].perRow {
			s.hoist(value)
		}
	}
	for i, value := range s.values {
		if op := s.operands[i]; op.perRow {
			part := s.First(s.ConstWord(1), s.lane)
			part.One = !op.dtype.IsComplex()
			s.store(op.dtype, vec.At(s.pointers[i], 0), s.uniform[value], part)
		}
	}
	if s.next != nil {
		for _, pass := range s.next.results {
			s.Set(s.next.given[pass], s.given[pass])
		}
	}
	if s.left == 0 {
		s.nextRow()
	} else {
		s.IfPositive(s.PointTo(vec.At(s.left, -1)), s.nextRow)
	}
}

func (s *stageEmitter) nextRow() {
	for i, pointer := range s.pointers[:s.buffer] {
		if _, row := s.viewFields(unsafe.Offsetof(rowsArgs{}.views), i); s.counters[i].row != 0 {
			s.counters[i].nextRow(s.emitter)
		} else if pointer != 0 {
			s.AddWord(pointer, s.LoadWord(row))
		}
	}
}
