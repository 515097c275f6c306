package cpu

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// tapsWidth is how many vectors of a row go through the taps together.
const tapsWidth = 4

// tapsArgs describe a block of a taps step.
type tapsArgs struct {
	rows, cols int
	tail       int                     // lanes in the last vector of a row
	counts     [problem.MaxSpatial]int // of the taps in each loop
	entries    []int                   // of the route along the rows, from the first row on
	masks      [2]unsafe.Pointer       // of the line, at the first column
	views      [maxOperands]tapsView
}

// A tapsView is where a block of an operand is. Its numbers are bytes, or for positions values.
type tapsView struct {
	origin unsafe.Pointer
	skip   int // to the first element, which need not exist
	row    int
	steps  [problem.MaxSpatial]int // from tap to tap, in each loop
}

func (v *tapsView) pointAt(at cursor, source problem.Source, t tensor.DType) {
	if source == problem.Position {
		v.skip = at.offset + int(*(*int32)(at.origin))
	} else {
		v.origin, v.skip = at.origin, at.offset*t.Size()
	}
}

type tapsOperand struct {
	operand
	atTap       bool
	col, perTap int // its strides along the vectors, and for the number of a tap of the line
}

// isDense reports whether the operand is read from memory, a vector at a time.
func (op *tapsOperand) isDense() bool { return op.col == 1 && !op.counts }

// A tapsKey is all that the code of a taps step depends on.
type tapsKey struct {
	isa                   *vec.ISA
	lanes, outputs, count int
	operands              [maxOperands]tapsOperand
	passes                [nest.MaxPasses]nest.Pass
	values                [maxOperands]scalar.Expr

	loops, rowLoop int // over taps, and which of them, from 1, the rows slide along
	line           lineKey
	overhangs      bool // operands at the tap are loaded in whole vectors
	whole          bool // a row may have tapsWidth whole vectors
	tail           int  // how many vectors it may have after all those
}

// describe notes an operand with the given stride along the vectors, and reports whether they can walk it.
func (k *tapsKey) describe(i int, op *nest.Operand, col int, atTap bool) bool {
	described := &k.operands[i]
	described.operand = operand{dtype: op.DType, perRow: col == 0, counts: op.Source == problem.Position}
	if described.col, described.atTap = col, atTap; described.counts {
		return op.DType == tensor.Int32
	}
	return col == 1 || col == 0 && i >= k.outputs
}

// findLanes reports whether the formula, over the operands described, has a vector form.
func (k *tapsKey) findLanes() bool {
	if k.isa == nil {
		return false
	}
	e, _, ok := k.emitter(nil)
	k.lanes = e.lanes
	return ok
}

// cover suits the code to so many columns, which blocks may cut at multiples of tapsWidth vectors.
func (k *tapsKey) cover(cols int) {
	k.whole, k.tail = cols >= tapsWidth*k.lanes, ceilDiv(cols%(tapsWidth*k.lanes), k.lanes)
}

var tapsCodes cache[tapsKey, *jit.Code]

func tapsCodeFor(k *tapsKey) *jit.Code {
	return tapsCodes.get(k, func() *jit.Code {
		name := fmt.Sprintf("taps %v loops=%d line=%d/%d", k.operands[0].dtype, k.loops, k.line.Taps, k.line.Stride)
		return generate(k.isa, name, func(b vec.Builder) bool {
			t := &tapsEmitter{key: k}
			t.emitter, t.formula, _ = k.emitter(b)
			t.emit()
			return true
		})
	})
}

// emitter is newEmitter for k's formula, which it also returns, vectorised.
func (k *tapsKey) emitter(b vec.Builder) (emitter, formula, bool) {
	var operands []operand
	for _, op := range k.operands[:k.count] {
		operands = append(operands, op.operand)
	}
	passes := slices.DeleteFunc(slices.Clone(k.passes[:]), func(p nest.Pass) bool { return p == nest.Pass{} })
	f := formula{passes, k.values[:k.outputs]}.vectorised(operands)
	e, ok := newEmitter(b, k.isa, operands, k.outputs, f.exprs()...)
	return e, f, ok && !slices.ContainsFunc(scalar.Order(f.exprs()...), func(x scalar.Expr) bool { return x.Type().IsComplex() })
}

type tapsEmitter struct {
	emitter
	formula
	key *tapsKey

	pointers      [maxOperands]vec.Word // at the current row
	entry         vec.Word              // of the current row
	column, image vec.Word              // of the current vectors, in the outputs and along the line
	last          vec.Part              // of a row's last vector
	held          map[scalar.Expr]vec.Vec
}

func (t *tapsEmitter) viewWord(operand int, offset uintptr) vec.Word {
	return t.word(unsafe.Offsetof(tapsArgs{}.views) + uintptr(operand)*unsafe.Sizeof(tapsView{}) + offset)
}

// used lists the operands that the formula reads or writes, and for which want is true.
func (t *tapsEmitter) used(want func(*tapsOperand) bool) (operands []int) {
	for i := range t.key.count {
		if op := &t.key.operands[i]; op.dtype != 0 && (want == nil || want(op)) {
			operands = append(operands, i)
		}
	}
	return operands
}

func isAtTap(op *tapsOperand) bool { return op.atTap }

func (t *tapsEmitter) emit() {
	var args tapsArgs
	var v tapsView
	for _, i := range t.used(nil) {
		t.pointers[i] = t.viewWord(i, unsafe.Offsetof(v.origin))
		t.AddWord(t.pointers[i], t.viewWord(i, unsafe.Offsetof(v.skip)))
	}
	t.holdConstants()
	t.entry = t.word(unsafe.Offsetof(args.entries))
	if t.key.tail > 0 {
		t.last = t.First(t.word(unsafe.Offsetof(args.tail)), t.lane)
	}
	t.Loop(t.word(unsafe.Offsetof(args.rows)), 1, func() {
		t.emitRow()
		for _, i := range t.used(nil) {
			t.AddWord(t.pointers[i], t.viewWord(i, unsafe.Offsetof(v.row)))
		}
		t.AddConst(t.entry, 8*(1+len(t.used(isAtTap))))
	})
}

// holdConstants keeps those of the passes in registers, since loads bound the loops over taps.
func (t *tapsEmitter) holdConstants() {
	t.held = map[scalar.Expr]vec.Vec{}
	for _, p := range t.passes {
		for _, x := range scalar.Order(p.Identity, p.Value) {
			if n := scalar.Root(x); n.Op == scalar.OpConst && t.held[x] == 0 {
				t.held[x] = t.Copy(t.constant(n))
			}
		}
	}
}

func (t *tapsEmitter) emitRow() {
	left, line := t.word(unsafe.Offsetof(tapsArgs{}.cols)), &t.key.line
	t.column = t.ConstWord(0)
	if t.image = t.column; line.Stride > 1 {
		t.image = t.ConstWord(0)
	}
	if t.key.whole {
		t.Loop(left, tapsWidth*t.lanes, func() {
			t.emitVectors(tapsWidth, vec.All)
			if t.advance(t.column, tapsWidth); t.image != t.column {
				t.advance(t.image, tapsWidth/line.phases()*line.step())
			}
		})
	}
	if t.key.tail > 0 {
		t.IfPositive(left, func() { t.emitVectors(t.key.tail, t.last) })
	}
}

// emitVectors computes so many vectors of the outputs, and the given part of the last.
func (t *tapsEmitter) emitVectors(width int, last vec.Part) {
	g := &tapsGroup{tapsEmitter: t, width: width, last: last, results: make([][][]vec.Vec, len(t.passes))}
	g.holdMasks()
	for first := 0; first < len(t.passes); first += nest.Round(t.passes, first) {
		g.round(first)
	}
	g.outputs()
}
