package x86

import (
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/tensor"
)

// An element says how one type moves between memory and lanes.
type element struct {
	load, splat opcode
	store       opcode // AVX2 has none for narrow integers
}

var elements = map[tensor.DType]element{
	tensor.Int8:    {vpmovsxbd, vpbroadcastb, vpmovdb},
	tensor.Uint8:   {vpmovzxbd, vpbroadcastb, vpmovdb},
	tensor.Int16:   {vpmovsxwd, vpbroadcastw, vpmovdw},
	tensor.Uint16:  {vpmovzxwd, vpbroadcastw, vpmovdw},
	tensor.Float16: {vcvtph2ps, vpbroadcastw, vcvtps2ph},
	// From memory, Zen 4 passes vbroadcastss through an adder's pipe, and vpbroadcastd through none.
	tensor.Int32:   {vmovups, vpbroadcastd, vmovupsStore},
	tensor.Float32: {vmovups, vpbroadcastd, vmovupsStore},
	tensor.Float64: {vmovups.sized(8), vbroadcastsd, vmovupsStore.sized(8)},
}

func (b *builder) element(t tensor.DType) element {
	e, ok := elements[t]
	if !ok {
		b.unsupported("vectors of %v", t)
	}
	return e
}

// access returns op on a vector's worth of elements of type t.
func (b *builder) access(op opcode, t tensor.DType, a vec.Address, part vec.Part) instr {
	in := at(op, a)
	in.Encoding.touched = uint8(b.bytes * t.Size() / t.Compute().Size())
	if b.isAVX512() {
		in.Encoding.mask = uint8(part.Mask)
	}
	return in
}

// of returns the move that masks elements of the narrow type t. Partial vectors
// use it, and convert apart, so as to rely on no conversion's suppressing faults.
func (op opcode) of(t tensor.DType) opcode {
	if t.Size() == 2 {
		op.wide = w1
	}
	return op
}

// bounce is where a partial vector of narrow elements passes through the frame,
// since AVX2 cannot mask them.
var bounce vec.Address

func (b *builder) Load(t tensor.DType, from vec.Address, part vec.Part) vec.Vec {
	in := b.access(b.element(t).load, t, from, part)
	switch {
	case part == vec.All:
	case b.isAVX512() && t.Size() < 4:
		in.Encoding.op, in.Encoding.bytes, in.Encoding.zeroing = vmovdqu.of(t), in.Encoding.touched, true
		return b.result(b.unary(b.element(t).load, b.result(in)))
	case b.isAVX512():
		in.Encoding.zeroing = true
	case t.Size() >= 4:
		in.Encoding.op, in.Operands[vvvvField] = vmaskmov, vec.Reads(part.Mask)
	default:
		b.copyBytes(bounce, from, part.Count, t.Size())
		return b.Load(t, bounce, vec.All)
	}
	return b.result(in)
}

func (b *builder) Splat(t tensor.DType, from vec.Address) vec.Vec {
	in := at(b.element(t).splat, from)
	in.Encoding.touched = uint8(t.Size())
	x := b.result(in)
	if t.Size() < 4 {
		return b.result(b.unary(b.element(t).load, x))
	}
	return x
}

func (b *builder) Store(t tensor.DType, to vec.Address, x vec.Vec, part vec.Part) {
	in := b.access(b.element(t).store, t, to, part)
	switch {
	case part.One && t.Size() >= 4:
		in.Encoding.op, in.Encoding.mask, in.Encoding.bytes, in.Encoding.touched = vmovssStore, 0, 16, uint8(t.Size())
		if t.Size() == 8 {
			in.Encoding.op = vmovqStore
		}
	case b.isAVX512() && part != vec.All && t.Size() < 4:
		x = b.narrow(t, x)
		in.Encoding.op, in.Encoding.bytes = vmovdquStore.of(t), in.Encoding.touched
	case b.isAVX512() || part == vec.All && (t.IsFloat() || t.Size() == 4):
		in = rounding(in, t)
	case t.Size() >= 4:
		in.Encoding.op, in.Operands[vvvvField] = vmaskmovStore, vec.Reads(part.Mask)
	case part != vec.All:
		b.Store(t, bounce, x, vec.All)
		b.copyBytes(to, bounce, part.Count, t.Size())
		return
	default:
		x, in.Encoding.op = b.pack(x, t.Size())
		in.Encoding.bytes = 16
	}
	b.emit(b.vector(in), vec.Reads(b.inRegister(x)))
}

func (b *builder) Stream(t tensor.DType, to vec.Address, x vec.Vec) {
	switch {
	case t.Size() == 1:
		b.Store(t, to, x, vec.All)
		return
	case t.Size() == 2 && (b.isAVX512() || t.IsFloat()):
		x = b.narrow(t, x)
	case t.Size() == 2:
		x, _ = b.pack(x, t.Size())
	}
	in := b.access(vmovntps, t, to, vec.All)
	in.Encoding.bytes = in.Encoding.touched
	b.emit(b.vector(in), vec.Reads(b.inRegister(x)))
}

// pack gathers the low size bytes of each of AVX2's lanes, and returns them with their store.
func (b *builder) pack(x vec.Vec, size int) (vec.Vec, opcode) {
	const evenQuarters = 0x08
	x = b.result(b.binary(vand, x, b.pool.Splat(tensor.Int32, 1<<(8*size)-1))) // the packs saturate
	x = b.result(withImm8(b.unary(vpermq, b.result(b.binary(vpackusdw, x, x))), evenQuarters))
	if size == 2 {
		return x, vmovupsStore
	}
	return b.result(b.binary(vpackuswb, x, x)), vmovqStore
}

// rounding completes the store of a t with the mode that it rounds in, if it takes one.
func rounding(in instr, t tensor.DType) instr {
	const toNearestEven = 0
	if t == tensor.Float16 {
		return withImm8(in, toNearestEven)
	}
	return in
}

// narrow returns what storing x as elements of type t would write.
func (b *builder) narrow(t tensor.DType, x vec.Vec) vec.Vec {
	in := rounding(instr{Encoding: encoding{op: b.element(t).store}}, t)
	x = b.inRegister(x)
	to := b.newVec()
	in.Operands[rmField] = vec.Writes(to)
	b.emit(b.vector(in), vec.Reads(x))
	return to
}

// copyBytes copies count elements of the given size, a byte at a time.
func (b *builder) copyBytes(to, from vec.Address, count vec.Word, size int) {
	dst, src := b.PointTo(to), b.PointTo(from)
	b.Loop(b.CopyWord(count), 1, func() {
		for i := range size {
			b.emit(at(movByte, vec.At(dst, i)), vec.Reads(b.word(at(movzxByte, vec.At(src, i)))))
		}
		b.AddConst(dst, size)
		b.AddConst(src, size)
	})
}

func (b *builder) Prefetch(a vec.Address, level int) {
	in := at(prefetch, a)
	in.Encoding.fixed[regField] = uint8(level)
	b.emit(in, vec.Operand{})
}
