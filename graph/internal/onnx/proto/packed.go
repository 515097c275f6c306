package proto

import (
	"slices"

	"github.com/shale-go/shale/tensile/tensor"
)

// A file packs elements of 2 or 4 bits into bytes, the first in the low bits. In
// memory each has a byte of its own.

func isPacked(t tensor.DType) bool { return t.Bits() < 8 }

// inFile returns the layout of the bytes or elements that a file has for a dense tensor.
func inFile(l tensor.Layout) tensor.Layout {
	if !isPacked(l.DType()) {
		return l
	}
	each := 8 / l.DType().Bits()
	return tensor.Dense(tensor.Uint8, l.Len()/each+min(l.Len()%each, 1))
}

// unpack spreads out the elements that are packed at the start of memory.
func unpack(memory []byte, t tensor.DType) {
	bits, signed := t.Bits(), t == tensor.Int4 || t == tensor.Int2
	for i := range slices.Backward(memory) {
		high := memory[i*bits/8] << (8 - bits - i*bits%8)
		if memory[i] = high >> (8 - bits); signed {
			memory[i] = byte(int8(high) >> (8 - bits))
		}
	}
}

func pack(elements []byte, t tensor.DType) []byte {
	bits := t.Bits()
	packed := make([]byte, (len(elements)*bits+7)/8)
	for i, element := range elements {
		packed[i*bits/8] |= element & (1<<bits - 1) << (i * bits % 8)
	}
	return packed
}
