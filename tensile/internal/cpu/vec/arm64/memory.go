package arm64

import (
	"math/bits"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/tensor"
)

// An element lists the steps between a type's form in memory and its lanes.
type element struct{ widen, narrow []opcode }

var elements = map[tensor.DType]element{
	tensor.Int8:    {[]opcode{sxtlByte, sxtlHalf}, []opcode{xtnHalf, xtnByte}},
	tensor.Uint8:   {[]opcode{uxtlByte, uxtlHalf}, []opcode{xtnHalf, xtnByte}},
	tensor.Int16:   {[]opcode{sxtlHalf}, []opcode{xtnHalf}},
	tensor.Uint16:  {[]opcode{uxtlHalf}, []opcode{xtnHalf}},
	tensor.Float16: {[]opcode{fcvtl}, []opcode{fcvtn}},
	tensor.Int32:   {},
	tensor.Float32: {},
	tensor.Float64: {},
}

func (b *builder) element(t tensor.DType) (element, bool) {
	e, ok := elements[t]
	if !ok {
		b.unsupported("vectors of %v", t)
	}
	return e, ok
}

func (b *builder) convert(steps []opcode, x vec.Vec) vec.Vec {
	for _, op := range steps {
		x = b.result(op, x)
	}
	return x
}

func log2(n int) int { return bits.TrailingZeros(uint(n)) }

// point puts an address in addressTemp.
func (b *builder) point(a vec.Address) {
	if a.Index == 0 {
		b.emit(b.adding(a.Offset).with(addressTemp, rd), fixed, vec.Reads(a.Base))
		return
	}
	b.emit(addReg.with(addressTemp, rd).with(log2(a.Scale), imm12), fixed, vec.Reads(a.Base), vec.Reads(a.Index))
	if a.Offset != 0 {
		b.emit(b.adding(a.Offset).with(addressTemp, rd).with(addressTemp, rn))
	}
}

// reach emits a load or store of x, with as much of the address as it can take itself.
func (b *builder) reach(op access, x vec.Operand, a vec.Address) {
	if units := a.Offset / op.bytes; a.Offset%op.bytes == 0 && units >= 0 && units < 1<<12 {
		op.opcode, a.Offset = op.with(units, imm12), 0
	}
	if a.Index == 0 && a.Offset == 0 {
		b.emit(op.opcode, x, vec.Reads(a.Base))
		return
	}
	b.point(a)
	b.emit(op.with(addressTemp, rn), x)
}

func (b *builder) LoadWord(from vec.Address) vec.Word {
	x := b.newWord()
	b.reach(loadWord, vec.Writes(x), from)
	return x
}

func (b *builder) PointTo(a vec.Address) vec.Word {
	b.point(a)
	return b.word(addImm.with(addressTemp, rn))
}

func lanesOf(t tensor.DType) int { return vectorBytes / t.Compute().Size() }

// eachLane moves the elements of part one at a time, since NEON has no masks.
func (b *builder) eachLane(op opcode, t tensor.DType, x vec.Operand, a vec.Address, part vec.Part) {
	done := b.newLabel()
	b.point(a)
	for i := range lanesOf(t) {
		b.unlessAbove(part.Count, i, done)
		b.emit(op.lane(i, t.Size()).with(addressTemp, rn), x)
	}
	b.place(done, vec.Plain)
}

func (b *builder) Load(t tensor.DType, from vec.Address, part vec.Part) vec.Vec {
	x := b.newVec()
	e, ok := b.element(t)
	switch {
	case !ok:
	case part == vec.All:
		b.reach(loadBytes[lanesOf(t)*t.Size()], vec.Writes(x), from)
	default:
		b.emit(zero, vec.Writes(x))
		b.eachLane(loadLane, t, vec.Updates(x), from, part)
	}
	return b.convert(e.widen, x)
}

func (b *builder) Splat(t tensor.DType, from vec.Address) vec.Vec {
	e, _ := b.element(t)
	b.point(from)
	return b.convert(e.widen, b.result(loadSplat.with(addressTemp, rn).with(log2(t.Size()), 10)))
}

func (b *builder) Store(t tensor.DType, to vec.Address, x vec.Vec, part vec.Part) {
	e, ok := b.element(t)
	switch source := b.source(b.convert(e.narrow, x)); {
	case !ok:
	case part == vec.All:
		b.reach(storeBytes[lanesOf(t)*t.Size()], source, to)
	default:
		b.eachLane(storeLane, t, source, to, part)
	}
}

func (b *builder) LoadGroups(_ vec.Dot, from vec.Address) vec.Vec {
	return b.Load(tensor.Int32, from, vec.All)
}

// Stream is a plain store: these processors stop reading lines that are overwritten whole by themselves.
func (b *builder) Stream(t tensor.DType, to vec.Address, x vec.Vec) { b.Store(t, to, x, vec.All) }

func (b *builder) Prefetch(a vec.Address, level int) {
	b.reach(access{prefetch.with(2*(level-1), rd), prefetch.bytes}, fixed, a)
}
