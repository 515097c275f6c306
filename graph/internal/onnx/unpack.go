package onnx

import (
	endian "encoding/binary"
	"slices"

	"github.com/shale-go/shale/graph/internal/fold"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// levelsOf splits the bytes of an input into rows of as many bits as the node says. With centred, it takes half their range from each.
func (n *node) levelsOf(i int, rows sym.Dim, centred bool) *ir.Value {
	bits := n.int("bits", 4)
	switch {
	case bits == 4:
		return n.nibbles(i, rows, centred)
	case bits != 2 && bits != 8:
		n.unsupported("weights of %d bits", bits)
	case centred:
		return n.compute(tensor.Int8, func(f *formula) expr.Expr { return plus(f.read(n.unpacked(i, rows, bits)), -float64(int(1)<<(bits-1))) })
	}
	return n.unpacked(i, rows, bits)
}

// unpacked splits the bytes of an input into rows of numbers of so many bits, the lowest first.
func (n *node) unpacked(i int, rows sym.Dim, bits int) *ir.Value {
	x := n.in(i)
	if x.DType != tensor.Uint8 {
		n.Fail(tensor.ErrDType, "its input %d is %v, and must be uint8", i, x.Type)
	}
	x = n.Reshape(x, rows, n.quotient(x.Len(), rows), sym.One)
	return n.mergeAxes(n.compute(tensor.Uint8, func(f *formula) expr.Expr {
		shift := expr.Mul(f.as(tensor.Int32, n.Iota(sym.Const(8/bits))), expr.Int(tensor.Int32, int64(bits)))
		return expr.And(expr.ShiftRight(f.as(tensor.Int32, x), shift), expr.Int(tensor.Int32, 1<<bits-1))
	}), 1, 3)
}

// nibbles is unpacked for 4 bits. With centred, it takes 8 from each and gives int4.
func (n *node) nibbles(i int, rows sym.Dim, centred bool) *ir.Value {
	x, dtype := n.unpacked(i, rows, 4), tensor.Uint4
	if centred {
		dtype = tensor.Int4
	}
	if !x.Constant || x.IsSmall() {
		return n.compute(dtype, func(f *formula) expr.Expr {
			if centred {
				return plus(f.read(x), -8)
			}
			return f.read(x)
		})
	}
	// A Map with rows of two would take longer than all the rest of compiling.
	pairs := ir.Stored{Type: n.in(i).Type, Load: fold.LoaderOf(n.in(i))}
	return n.Constant(n.name, ir.Type{DType: dtype, Shape: x.Shape}, func(into tensor.Tensor) error {
		memory, err := into.Span().Bytes()
		if err != nil {
			return err
		}
		memory = memory[:into.Len()]
		err = pairs.Load(tensor.From(memory[len(memory)/2:], pairs.Layout().Shape()...))
		spreadNibbles(memory, centred)
		return err
	})
}

// spreadNibbles gives a byte to each half of the bytes in the second half of memory.
func spreadNibbles(memory []byte, centred bool) {
	const ones = 0x0101010101010101
	spread := func(pairs uint32) uint64 {
		x := uint64(pairs)
		x = (x | x<<16) & 0x0000ffff0000ffff
		x = (x | x<<8) & 0x00ff00ff00ff00ff
		if x = (x | x<<4) & (15 * ones); centred {
			return (x + 0x78*ones) ^ 0x80*ones
		}
		return x
	}
	from := memory[len(memory)/2:]
	for ; len(from) >= 4; from, memory = from[4:], memory[8:] {
		endian.LittleEndian.PutUint64(memory, spread(endian.LittleEndian.Uint32(from)))
	}
	last := endian.LittleEndian.Uint32(slices.Concat(from, make([]byte, 4)))
	copy(memory, endian.LittleEndian.AppendUint64(nil, spread(last)))
}
