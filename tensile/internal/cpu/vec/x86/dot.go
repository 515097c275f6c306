package x86

import (
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/tensor"
)

// dots lists the products of narrow types. Without VNNI, bytes are widened to 16
// bits: the one instruction that multiplies them as they are saturates its sums.
func dots(vnni, bf16 bool) map[tensor.DType]vec.Dot {
	all := map[tensor.DType]vec.Dot{
		tensor.Int8:  {A: tensor.Int16, B: tensor.Int8, Depth: 2},
		tensor.Uint8: {A: tensor.Int16, B: tensor.Uint8, Depth: 2},
	}
	if vnni {
		all[tensor.Int8] = vec.Dot{A: tensor.Uint8, B: tensor.Int8, Depth: 4}
		all[tensor.Uint8] = vec.Dot{A: tensor.Int8, B: tensor.Uint8, Depth: 4}
	}
	if bf16 {
		all[tensor.BFloat16] = vec.Dot{A: tensor.BFloat16, B: tensor.BFloat16, Depth: 2}
	}
	return all
}

func saturating(vnni bool) vec.Dot {
	if vnni {
		return vec.Dot{}
	}
	return vec.Dot{A: tensor.Uint8, B: tensor.Int8, Depth: 4, Saturates: true}
}

func (b *builder) LoadGroups(d vec.Dot, from vec.Address) vec.Vec {
	if d.A != tensor.Int16 {
		return b.Load(tensor.Int32, from, vec.All)
	}
	widen := vpmovzxbw
	if d.B == tensor.Int8 {
		widen = vpmovsxbw
	}
	return b.result(b.access(widen, tensor.Int16, from, vec.All))
}

func (b *builder) AddDot(d vec.Dot, sum, x, y vec.Vec) {
	if d.Saturates {
		const ones = 0x00010001
		d.A, x, y = tensor.Int16, b.result(b.binary(vpmaddubsw, x, y)), b.pool.Splat(tensor.Int32, ones)
	}
	var in instr
	switch d.A {
	case tensor.BFloat16:
		in = b.binary(vdpbf16ps, x, y)
	case tensor.Uint8:
		in = b.binary(vpdpbusd, x, y)
	case tensor.Int8:
		in = b.binary(vpdpbusd, y, x)
	default:
		b.emit(b.vector(b.binary(vpaddd, sum, b.result(b.binary(vpmaddwd, x, y)))), vec.Writes(sum))
		return
	}
	b.emit(b.vector(in), vec.Updates(sum))
}
