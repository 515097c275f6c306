package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// direct applies to products of one block each, which pack nothing but a small B. The operands are in the arguments' order.
func (p *contraction) direct(m machine, operands []nest.Operand) directStep {
	f := p.form
	if p.copiesA() || p.keepsSums() || p.depth() > 1 || f.Panel != 0 || f.K.Size == 0 ||
		len(f.Batch) > 1 || p.down*p.across > 1 || p.tiles > p.blockTiles || p.panels > p.blockPanels {
		return nil
	}
	a, b, batch := nest.A, nest.B, f.Batch[0]
	if f.Exchanged {
		a, b = b, a
		batch.Strides[a], batch.Strides[b] = batch.Strides[b], batch.Strides[a]
	}
	var args tileArgsWith[[MaxDirect]view] // in which zero means no partial sums, and no prefetching
	args.a.row, args.b.row = f.M.Strides[nest.A]*p.sum.Size(), f.K.Strides[nest.B]*operands[b].DType.Size()
	args.panel, args.k, args.tail = p.shape.cols()*f.N.Strides[nest.B]*operands[b].DType.Size(), f.K.Size, f.N.Size%p.shape.lanes
	for i, out := range p.output {
		args.views[i].row = out.row * out.dtype.Size()
	}
	if p.turned {
		args.aStep = f.K.Strides[nest.A] * p.sum.Size()
	}
	var d Direct
	if size := p.sum.Size(); p.packB != nil {
		from := grid{row: args.b.row, col: f.N.Strides[nest.B] * size}
		args.b.row, args.panel = roundUp(f.N.Size, p.shape.lanes)*size, p.shape.cols()*size
		if f.ConjB || operands[b].DType != p.sum || f.K.Size*args.b.row > mostCopied {
			return nil
		}
		d.copied = &directCopy{m, grid{row: args.b.row, col: size}, from, f.K.Size, f.N.Size, size}
	}
	set, runs := p.finals, []interval{{0, p.tall}, {p.tall, p.tiles}}
	if batched, together := p.batchedTiles(m); batched != nil {
		set, runs, d.together = batched, nil, together
		for tile := range p.tiles {
			runs = append(runs, interval{tile, tile + 1})
		}
		args.entryStrides = new([2 + MaxDirect]int)
		for i, at := range append([]address{{operand: a}, {operand: b}}, epilogueAddresses(f, p.output, 0, 0)...) {
			args.entryStrides[i] = batch.Strides[at.operand] * operands[at.operand].DType.Size()
		}
	}
	whole := f.N.Size / p.shape.cols()
	for _, down := range runs {
		for ragged, across := range [2]interval{{0, whole}, {whole, p.panels}} {
			if args.down, args.across = down.len(), across.len(); args.down*args.across == 0 {
				continue
			}
			row, col := p.rows(down).first, p.cols(across).first
			call := directTiles{
				code: set[min(down.first/p.tall, 1)][ragged], args: args, views: epilogueAddresses(f, p.output, row, col),
				a: address{operand: a, offset: row * args.a.row}, b: address{operand: b, offset: across.first * args.panel},
			}
			if d.copied != nil {
				call.inCopy, call.b.offset = call.b.offset, 0
			}
			d.tiles = append(d.tiles, call)
		}
	}
	cycles := float64(batch.Size) * float64(f.M.Size*f.N.Size*f.K.Size) / float64(p.shape.lanes)
	return d.over(&batch, operands, max(p.tasks, m.tasksFor(cycles, batch.Size)))
}

// batchedTiles returns finals that go down the batch, and how many entries they should take
// at once to stay in L1. It returns nil unless that saves many calls.
func (p *contraction) batchedTiles(m machine) (set *tileSet, together int) {
	f := p.form
	bytes := (f.M.Size*f.K.Size + f.K.Size*f.N.Size + f.M.Size*f.N.Size) * p.sum.Size()
	if together = min(m.l1/2/bytes, f.Batch[0].Size); together < 4*p.tiles || p.packB != nil {
		return nil, 0
	}
	key := p.tileKey(m)
	key.setBatched()
	return p.tileSet(key, f.Value, p.output), together
}

// epilogueAddresses returns those of C and of the epilogue's inputs, at a row and a column.
func epilogueAddresses(f *nest.Contraction, ports []port, row, col int) []address {
	addresses := make([]address, len(ports))
	for i, p := range ports {
		if addresses[i].operand = nest.C; i > 0 {
			addresses[i].operand = f.FirstInput + i - 1
		}
		if p.source != problem.Scalar {
			addresses[i].offset = (row*p.row + col*p.col) * p.dtype.Size()
		}
	}
	return addresses
}

// mostCopied is the bytes of the stack that a copy of B may take.
const mostCopied = 8 << 10

// A directCopy makes a small B dense along its columns.
type directCopy struct {
	machine          machine
	to, from         grid // without their addresses
	rows, cols, size int
}

func (d *Direct) runCopied(operands [][]byte) bool {
	var room [mostCopied + cacheLine]byte
	c, b := d.copied, &d.tiles[0].b
	to, from := c.to, c.from
	to.first = unsafe.Pointer(&room[-uintptr(unsafe.Pointer(&room))%cacheLine])
	for entry := d.entries.first; entry < d.entries.end; entry++ {
		if !b.fits(operands) {
			return false
		}
		from.first = b.in(operands, entry)
		c.machine.move(to, from, c.rows, c.cols, c.size)
		for i := range d.tiles {
			if !d.tiles[i].run(operands, entry, 0, to.first) {
				return false
			}
		}
	}
	return true
}
