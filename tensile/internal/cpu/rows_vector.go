package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
)

// A rowsEmitter generates a rowsKernel's code.
type rowsEmitter struct {
	emitter
	operands        []operand // the formula's, and then one for each pass's buffer
	outputs, buffer int       // how many are outputs, and which is the first buffer
	width           int       // how many vectors the loop along a row takes at a time
	stages          []*stageEmitter
	column          vec.Word
}

// emitRows generates f, and notes in k what the code needs and costs.
func emitRows(b vec.Builder, isa *vec.ISA, operands []operand, f formula, k *rowsKernel) bool {
	f = f.vectorised(operands)
	e, ok := newEmitter(b, isa, operands, len(f.values), f.exprs()...)
	if !ok {
		return false
	}
	buffers := slices.Repeat([]operand{{dtype: e.lane}}, len(f.passes))
	r := &rowsEmitter{emitter: e, operands: slices.Concat(operands, buffers), outputs: len(f.values), buffer: len(operands)}
	stages := stagesOf(f, r.operands)
	k.stages = len(stages)
	r.width, k.isLong = widthOf(stages, r.operands, isa.Registers)
	k.cycles = float64(len(scalar.Order(f.exprs()...))+4*len(operands)) / float64(2*r.lanes)
	for i, s := range stages {
		if r.stages = append(r.stages, r.newStage(s, f)); i > 0 {
			r.stages[i-1].next = r.stages[i]
		}
		k.buffers += len(s.leaves)
	}
	r.emit()
	return true
}

// field returns the address of a field of the arguments.
func (e emitter) field(offset uintptr) vec.Address { return vec.At(e.Args(), int(offset)) }

// viewFields returns the addresses of the fields of views[i], which lies at offset in the arguments.
func (e emitter) viewFields(offset uintptr, i int) (first, row vec.Address) {
	offset += uintptr(i) * unsafe.Sizeof(view{})
	return e.field(offset + unsafe.Offsetof(view{}.first)), e.field(offset + unsafe.Offsetof(view{}.row))
}

// loadView loads the view at offset in the arguments.
func (e emitter) loadView(offset uintptr) (first, row vec.Word) {
	firstField, rowField := e.viewFields(offset, 0)
	return e.LoadWord(firstField), e.LoadWord(rowField)
}

func (r *rowsEmitter) emit() {
	r.reserveBuffers()
	rows := r.word(unsafe.Offsetof(rowsArgs{}.rows))
	if len(r.stages) == 1 {
		r.Loop(rows, 1, r.emitStep)
		return
	}
	r.stages[0].left = rows
	for _, s := range r.stages[1:] {
		s.left = r.ConstWord(0)
	}
	r.IfPositive(rows, func() { r.Loop(r.PointTo(vec.At(rows, len(r.stages)-1)), 1, r.emitStep) })
}

// reserveBuffers gives a row of scratch space to each value that a stage leaves for the next.
func (r *rowsEmitter) reserveBuffers() {
	var next vec.Word
	for _, s := range r.stages {
		for _, pass := range s.leaves {
			if next == 0 {
				next = r.word(unsafe.Offsetof(rowsArgs{}.scratch))
			}
			s.next.pointers[r.buffer+pass] = r.CopyWord(next)
			r.AddWord(next, r.word(unsafe.Offsetof(rowsArgs{}.bufferStride)))
		}
	}
}

// emitStep takes each stage through one row. The last goes first, and so has read a buffer before it is overwritten.
func (r *rowsEmitter) emitStep() {
	for _, s := range r.stages {
		s.begin()
	}
	r.along(func(width int, part vec.Part) {
		for _, s := range slices.Backward(r.stages) {
			s.ifActive(func() { s.emitVectors(width, part) })
		}
	})
	for _, s := range slices.Backward(r.stages) {
		if s.ifActive(s.end); s.next != nil {
			r.SetWord(s.next.left, s.left)
		}
	}
	if first := r.stages[0]; first.next != nil {
		r.AddConst(first.left, -1)
	}
}

// along calls body for a row's vectors: several at a time, then singly, then the part of one.
func (r *rowsEmitter) along(body func(width int, part vec.Part)) {
	left := r.word(unsafe.Offsetof(rowsArgs{}.cols))
	r.column = r.ConstWord(0)
	for _, width := range slices.Compact([]int{r.width, min(r.width, mostSums), 1}) {
		r.Loop(left, width*r.lanes, func() {
			body(width, vec.All)
			r.advance(r.column, width)
		})
	}
	r.IfPositive(left, func() { body(1, r.First(left, r.lane)) })
}
