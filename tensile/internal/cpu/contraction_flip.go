package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/tensor"
)

// A flip serves an instruction that wants bytes of the other sign than A's. The top bit of
// each byte of packed A is flipped, which adds to the sums the product of B with a row
// of top bits. So the tiles start from the negative of that, which is worked out once for each slab.
type flip struct {
	bytes   *block       // flips them in place, four to a lane
	columns [2]*jit.Code // tiles of one row, which store the starts

	topBits, starts int // in scratch space
}

const topBit = 0x80

func (p *contraction) flipsA() bool {
	return p.dot.A.Size() == 1 && p.dot.A != p.form.Operands[nest.A].DType
}

// newFlip returns nil if the tiles of key have no code.
func (p *contraction) newFlip(key tileKey) *flip {
	key.flipped = false
	key.setEpilogue(expr.Neg(expr.Result(0, p.sum)), []port{{dtype: p.sum, col: 1}})
	columns, ok := tileFamilyFor(&key).across(p.shape, 1, p.form.N.Size)
	if !ok {
		return nil
	}
	return &flip{columns: columns}
}

func (p *contraction) reserveFlip(m machine, panels int) {
	const word = tensor.Int32
	words := port{dtype: word, row: p.packedRow() / word.Size(), col: 1}
	flipped := expr.Xor(expr.Arg(0, word), expr.Int(word, topBit*0x01010101-1<<32))
	p.flip.bytes = newBlock(m, []port{words, words}, formula{values: []expr.Expr{flipped}}, words.row)
	p.flip.topBits, p.flip.starts = p.scratch.take(p.blockK), p.scratch.take(panels*p.shape.cols()*p.sum.Size())
}

// flipA flips so many rows of packed A.
func (r *rectangle) flipA(rows int) {
	a := cursor{origin: unsafe.Add(r.memory, r.aBuffer)}
	r.flip.bytes.run([]cursor{a, a}, rows, ceilDiv(r.k.len(), r.depth()), r.memory)
}

// startOf returns where the start of a panel's sums is.
func (r *rectangle) startOf(panel int) unsafe.Pointer {
	return unsafe.Add(r.memory, r.flip.starts+(panel-r.panels.first)*r.shape.cols()*r.sum.Size())
}

// computeStarts does so for the rectangle's slab of B.
func (r *rectangle) computeStarts(b view, panel int) {
	var args tileArgs
	args.a.first, args.b, args.panel, args.beside = unsafe.Add(r.memory, r.flip.topBits), b, panel, r.beside
	args.k, args.down, args.tail = ceilDiv(r.k.len(), r.depth()), 1, r.form.N.Size%r.shape.lanes
	row := bytesAt(args.a.first, r.blockK)
	for i := range row {
		row[i] = topBit
	}
	// One panel at a time keeps the calls short.
	args.across = 1
	for i := r.panels.first; i < r.panels.end; i++ {
		args.b.first, args.views[0].first = unsafe.Add(b.first, (i-r.panels.first)*panel), r.startOf(i)
		code := r.flip.columns[0]
		if (i+1)*r.shape.cols() > r.form.N.Size {
			code = r.flip.columns[1]
		}
		code.Call(unsafe.Pointer(&args))
	}
}
