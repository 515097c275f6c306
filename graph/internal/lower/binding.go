package lower

import (
	"cmp"
	"slices"
	"sort"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Binding is one segment, made ready for one set of sizes.
type Binding struct {
	Steps []*Step
	// Buffers lists those in the segment's arena.
	Buffers []*Buffer
	// Outputs has the layout of each of the program's outputs, in the last segment.
	Outputs []tensor.Layout
	// Passed has the operands of the instruction that ends any other, dense in
	// memory, and Count its condition or its number of trips.
	Passed []Operand
	Count  int

	program *Program
	index   int // of the segment
	values  []Operand

	// These serve only while it is being bound.
	earlier []*Binding
	env     sym.Env
	current *ir.Instr
	copies  map[copyKey]Operand
	wholes  map[*ir.Value]whole
	key     []byte
	err     error
}

// Bind binds the segment after the earlier ones. Sizes has, by slot, the values of the symbols.
func (p *Program) Bind(earlier []*Binding, sizes []int64) (*Binding, error) {
	b := &Binding{program: p, earlier: earlier, index: len(earlier), copies: map[copyKey]Operand{}, wholes: map[*ir.Value]whole{}}
	b.env.Symbol = func(symbol sym.Dim) (int64, bool) {
		if slot, ok := p.slots[symbol]; ok {
			return sizes[slot], true
		}
		return 0, false
	}
	segment := p.Segments[b.index]
	b.values = make([]Operand, segment.end-segment.first)
	for _, in := range segment.instrs {
		b.current = in.Instr
		in.bind(b, in.Instr)
		if err := cmp.Or(b.envErr(), b.err); err != nil {
			return nil, in.Blame(err)
		}
	}
	for _, v := range segment.kept {
		b.keep(b.operand(v))
	}
	b.Buffers = slices.DeleteFunc(b.Buffers, func(buffer *Buffer) bool { return !b.owns(buffer) })
	b.earlier, b.env, b.copies, b.wholes = nil, sym.Env{}, nil, nil
	return b, b.planSteps()
}

func (b *Binding) envErr() error {
	if err := b.env.Err(); err != nil {
		return shapeError(err)
	}
	return nil
}

// Arena returns the region of the binding's arena.
func (b *Binding) Arena() int { return b.program.ArenaRegion(b.index) }

// owns reports whether the buffer is in this binding's arena. Others are shared, and must not change.
func (b *Binding) owns(buffer *Buffer) bool { return buffer != nil && buffer.Region == b.Arena() }

func (b *Binding) keep(o Operand) {
	if b.owns(o.Buffer) {
		o.Buffer.Kept = true
	}
}

// fail notes the first error. Binding stops after the current instruction.
func (b *Binding) fail(err error) { b.err = cmp.Or(b.err, err) }

func (b *Binding) int(d sym.Dim) int { return int(b.env.Eval(d)) }

func (b *Binding) shape(v *ir.Value) []int { return b.env.Ints(v.Shape) }

func (b *Binding) operand(v *ir.Value) Operand {
	segments := b.program.Segments
	if v.ID < segments[b.index].first {
		b = b.earlier[sort.Search(b.index, func(i int) bool { return v.ID < segments[i].end })]
	}
	return b.values[v.ID-segments[b.index].first]
}

func (b *Binding) operands(values []*ir.Value) []Operand {
	operands := make([]Operand, len(values))
	for i, v := range values {
		operands[i] = b.operand(v)
	}
	return operands
}

func (b *Binding) define(v *ir.Value, o Operand) {
	b.fail(o.Err())
	b.values[v.ID-b.program.Segments[b.index].first] = o
}

// allocate returns new memory in the arena.
func (b *Binding) allocate(l tensor.Layout) Operand {
	b.fail(l.Err())
	if limit := b.program.MaxBytes; limit > 0 && l.Extent() > limit {
		b.fail(hipgo.ErrOutOfMemory)
	}
	buffer := &Buffer{Bytes: l.Extent(), Region: b.Arena()}
	b.Buffers = append(b.Buffers, buffer)
	return Operand{Layout: l, Buffer: buffer}
}

// result defines v as new memory, whose axes lie in the given order.
func (b *Binding) result(v *ir.Value, order []int) Operand {
	o := b.memoryFor(v, order)
	b.define(v, o)
	return o
}

func (b *Binding) memoryFor(v *ir.Value, order []int) Operand {
	shape := b.shape(v)
	if part, ok := b.place(v, shape, order); ok {
		return part
	}
	return b.allocate(ordered(v.DType, shape, order))
}
