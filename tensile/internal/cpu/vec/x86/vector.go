package x86

import (
	"slices"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// vector marks in as working on whole vectors, unless it already says otherwise.
func (b *builder) vector(in instr) instr {
	e := &in.Encoding
	e.kind = vectorOp
	if e.bytes == 0 {
		e.bytes = uint8(b.bytes)
	}
	if e.touched == 0 {
		e.touched = e.bytes
	}
	return in
}

// result emits in, and returns the new register that it writes.
func (b *builder) result(in instr) vec.Vec {
	x := b.newVec()
	b.emit(b.vector(in), vec.Writes(x))
	return x
}

// unary returns op with x, a register or a constant, in the rm field.
func (b *builder) unary(op opcode, x vec.Vec) instr {
	if x < 0 {
		return instr{Encoding: encoding{op: op, rm: inPool, offset: int32(-x-1) * int32(b.bytes)}}
	}
	return on(op, vec.Reads(x))
}

// binary returns op with the sources x and y.
func (b *builder) binary(op opcode, x, y vec.Vec) instr {
	in := b.unary(op, y)
	in.Operands[vvvvField] = vec.Reads(b.inRegister(x))
	return in
}

func (b *builder) inRegister(x vec.Vec) vec.Vec {
	if x < 0 {
		return b.Copy(x)
	}
	return x
}

func (b *builder) Const(t tensor.DType, value scalar.Value) vec.Vec { return b.pool.Splat(t, value[0]) }

func (b *builder) Copy(x vec.Vec) vec.Vec {
	to := b.newVec()
	b.Set(to, x)
	return to
}

func (b *builder) Set(to, x vec.Vec) {
	if x < 0 && b.pool.IsZero(x) { // any register's difference from itself, which the processor need not compute
		b.emit(b.vector(instr{Encoding: encoding{op: vxor}}), vec.Writes(to))
		return
	}
	in := b.vector(b.unary(vmovups, x))
	in.Role = vec.Move
	b.emit(in, vec.Writes(to))
}

// into emits in, which reads and writes its first operand, on a copy of x.
func (b *builder) into(x vec.Vec, in instr) vec.Vec {
	x = b.Copy(x)
	b.emit(b.vector(in), vec.Updates(x))
	return x
}

// choose returns x where the lanes of condition are true, and y elsewhere.
func (b *builder) choose(condition, x, y vec.Vec) vec.Vec {
	if last := b.program.Instrs[len(b.program.Instrs)-1]; isAnswer(last) && last.Operands[regField].Reg == vec.Reg(condition) {
		in := b.binary(vblendmps, y, x)
		in.Encoding.op.wide, in.Encoding.mask = last.Encoding.op.wide, k1
		return b.result(in)
	}
	if b.isAVX512() {
		const firstSelects = 0xca // the truth table of a ? b : c
		return b.into(condition, withImm8(b.binary(vpternlogd, x, y), firstSelects))
	}
	in := b.binary(vblendvps, y, x)
	in.Operands[is4Field] = vec.Reads(b.inRegister(condition))
	return b.result(in)
}

// k1 is the mask register that AVX-512's comparisons write.
const k1 = 1

// test emits a comparison into k1.
func (b *builder) test(in instr) {
	in.Encoding.fixed[regField] = k1
	b.emit(b.vector(in), vec.Operand{})
}

// compare emits a comparison, and returns its answer as lanes of the given bytes.
func (b *builder) compare(in instr, lane int) vec.Vec {
	if !b.isAVX512() {
		return b.result(in)
	}
	b.test(in)
	return b.result(instr{Encoding: encoding{op: vpmovm2d.sized(lane), fixed: [5]uint8{rmField: k1}}})
}

// isAnswer reports whether in turns k1 into lanes.
func isAnswer(in instr) bool { return in.Encoding.op.name == vpmovm2d.name }

// dropUnreadAnswers removes those that choose has made needless.
func (b *builder) dropUnreadAnswers() {
	read := map[vec.Reg]bool{}
	for i := range b.program.Instrs {
		for _, op := range b.program.Instrs[i].Operands {
			if op.Access&vec.Read != 0 {
				read[op.Reg] = true
			}
		}
	}
	b.program.Instrs = slices.DeleteFunc(b.program.Instrs, func(in instr) bool { return isAnswer(in) && !read[in.Operands[regField].Reg] })
}

func (b *builder) Spread(x vec.Word) vec.Vec {
	first := on(vmovd, vec.Reads(x))
	first.Encoding.bytes = 16
	return b.result(b.unary(vbroadcastss, b.result(first)))
}

func (b *builder) Numbers(first, step int32) vec.Vec { return b.pool.Numbers(first, step) }

func (b *builder) First(count vec.Word, t tensor.DType) vec.Part {
	counts := b.Spread(count)
	if !b.isAVX512() {
		numbers := b.pool.Lanes(func(i int) uint32 { return uint32(i * 4 / t.Size()) })
		return vec.Part{Count: count, Mask: vec.Reg(b.result(b.binary(vpcmpgtd, counts, numbers)))}
	}
	// Comparisons use k1, which leaves k2 to k7 to be taken in turn.
	mask := 2 + b.masks%6
	b.masks++
	in := b.binary(vpcmpgtd, counts, b.Numbers(0, 1))
	in.Encoding.fixed[regField] = uint8(mask)
	b.emit(b.vector(in), vec.Operand{})
	return vec.Part{Count: count, Mask: vec.Reg(mask)}
}

func (b *builder) Keep(t tensor.DType, part vec.Part, x, other vec.Vec) vec.Vec {
	switch {
	case part == vec.All:
		return x
	case !b.isAVX512():
		return b.choose(vec.Vec(part.Mask), x, other)
	}
	in := b.binary(vblendmps.sized(t.Size()), other, x)
	in.Encoding.mask = uint8(part.Mask)
	return b.result(in)
}

func (b *builder) Unzip(t tensor.DType, x, y vec.Vec, odd int) vec.Vec {
	if words := t.Size() / 4; b.isAVX512() {
		return b.permute(x, y, b.resident(b.sources(func(i int) int { return (i/words*2+odd)*words + i%words })))
	}
	const middleSwapped = 0xd8
	in := withImm8(b.binary(vshufps, x, y), [2]int{0x88, 0xdd}[odd])
	if t.Size() == 8 {
		in = b.binary([2]opcode{vunpcklps, vunpckhps}[odd].sized(8), x, y)
	}
	return b.result(withImm8(b.unary(vpermq, b.result(in)), middleSwapped))
}

func (b *builder) Zip(t tensor.DType, x, y vec.Vec) (low, high vec.Vec) {
	if words := t.Size() / 4; b.isAVX512() {
		source := func(i int) int { return i/words/2*words + i%words + i/words%2*16 }
		return b.permute(x, y, b.sources(source)), b.permute(x, y, b.sources(func(i int) int { return source(i) + 8 }))
	}
	return b.Exchange(b.result(b.binary(vunpcklps.sized(t.Size()), x, y)), b.result(b.binary(vunpckhps.sized(t.Size()), x, y)), 16)
}

// permute picks AVX-512's 32-bit lanes from x, which has the first 16, and y.
func (b *builder) permute(x, y, sources vec.Vec) vec.Vec {
	return b.into(sources, b.binary(vpermi2ps, x, y))
}

func (b *builder) sources(of func(lane int) int) vec.Vec {
	return b.pool.Lanes(func(i int) uint32 { return uint32(of(i)) })
}

// resident returns a register that holds a constant from the start of the function, for loops limited by loads.
func (b *builder) resident(constant vec.Vec) vec.Vec {
	if b.residents == nil {
		b.residents = map[vec.Vec]vec.Vec{}
	}
	if b.residents[constant] == 0 {
		b.residents[constant] = b.Copy(constant)
		last := len(b.program.Instrs) - 1
		b.program.Instrs = slices.Insert(b.program.Instrs[:last], 1, b.program.Instrs[last])
	}
	return b.residents[constant]
}

func (b *builder) Exchange(x, y vec.Vec, bytes int) (even, odd vec.Vec) {
	switch {
	case bytes == 8:
		return b.result(b.binary(vunpcklps.sized(8), x, y)), b.result(b.binary(vunpckhps.sized(8), x, y))
	case b.isAVX512():
		piece := bytes / 4
		pick := func(skip int) vec.Vec {
			return b.permute(x, y, b.sources(func(i int) int { return i&^piece + skip + i/piece%2*16 }))
		}
		return pick(0), pick(piece)
	case bytes == 16:
		return b.result(withImm8(b.binary(vperm2f128, x, y), 0x20)), b.result(withImm8(b.binary(vperm2f128, x, y), 0x31))
	}
	const oddLanes = 0xaa
	even = b.result(withImm8(b.binary(vblendps, x, b.result(b.unary(vmovsldup, y))), oddLanes))
	return even, b.result(withImm8(b.binary(vblendps, b.result(b.unary(vmovshdup, x)), y), oddLanes))
}
