package cpu

import (
	"fmt"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
)

// stencilArgs describe a run of tiles along a line.
type stencilArgs struct {
	pixelsArgs
	tiles int
	loops [2]tapLoop // over the planes of taps, and over their rows
}

// A stencilRow is how a row of a tile's sums comes from a row of X: sum i takes
// element i·stride + t·dilation times weight t, if that element exists.
type stencilRow struct {
	sums, taps       int
	stride, dilation int
	exists           interval
}

// span returns how many elements of X the row reaches over.
func (r stencilRow) span() int { return (r.sums-1)*r.stride + (r.taps-1)*r.dilation + 1 }

// A stencilKey is all that a stencil's code depends on.
type stencilKey struct {
	pixelsKey
	row    stencilRow
	height int
}

var stencilCodes cache[stencilKey, *jit.Code]

func (k *stencilKey) build() *jit.Code {
	name := fmt.Sprintf("stencil %dx%d taps=%d", k.height, k.row.sums, k.row.taps)
	return k.generate(name, nil, func(p *pixelsEmitter) {
		p.Loop(p.word(unsafe.Offsetof(stencilArgs{}.tiles)), 1, func() {
			p.eachVector(func() { k.emitTile(p) })
			for i, base := range p.bases {
				p.AddWord(base, p.viewWord(i, unsafe.Offsetof(pixelsView{}.next)))
			}
		})
	})
}

func (k *stencilKey) emitTile(p *pixelsEmitter) {
	sums, zero := make([][]vec.Vec, k.height), p.Copy(p.Const(p.lane, scalar.Value{}))
	for row := range sums {
		for range k.row.sums {
			sums[row] = append(sums[row], p.Copy(zero))
		}
	}
	x, weights := p.first(nest.WindowX), p.first(nest.WindowWeights)
	p.loopOverTaps(unsafe.Offsetof(stencilArgs{}.loops), len(stencilArgs{}.loops), []vec.Word{x}, weights, func() {
		k.emitTapRow(p, sums, p.CopyWord(x), p.CopyWord(weights))
	})
	// Under new names, sums that the epilogue crowds out of the registers are spilled only there.
	for _, row := range sums {
		for i := range row {
			row[i] = p.Copy(row[i])
		}
	}
	p.storeRows(k.height, func(row int) []vec.Vec { return sums[row] }, always)
}

// emitTapRow loads each element of X once, for all the sums in its row that take it.
func (k *stencilKey) emitTapRow(p *pixelsEmitter, sums [][]vec.Vec, left, from vec.Word) {
	dtype, r := k.operands[nest.WindowX].dtype, &k.row
	weights, step := make([]vec.Vec, r.taps), p.stride(nest.WindowWeights, 1)
	for t := range weights {
		weights[t] = p.read(nest.WindowWeights, vec.At(from, 0))
		p.AddWord(from, step)
	}
	pointers := make([]vec.Word, k.height)
	for row := range pointers {
		pointers[row] = p.CopyWord(left)
		p.AddWord(left, p.stride(nest.WindowX, 0))
	}
	column, step := p.ConstWord(0), p.stride(nest.WindowX, 1)
	for e := r.exists.first; e < r.exists.end; e++ {
		for row, pointer := range pointers {
			var x vec.Vec
			for t, weight := range weights {
				if at := e - t*r.dilation; at >= 0 && at%r.stride == 0 && at/r.stride < r.sums {
					if x == 0 {
						x = p.read(nest.WindowX, vec.Address{Base: pointer, Index: column, Scale: 1})
					}
					p.addWidened(k.isa, dtype, k.operands[nest.WindowWeights].dtype, sums[row][at/r.stride], x, weight)
				}
			}
		}
		p.AddWord(column, step)
	}
}
