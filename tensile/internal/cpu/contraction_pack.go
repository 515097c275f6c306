package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// dotFor returns the instruction that multiplies f's narrow elements several at a time, if it pays.
func (m machine) dotFor(f *nest.Contraction) vec.Dot {
	a, b := f.Operands[nest.A].DType, f.Operands[nest.B].DType
	if m.isa == nil || a.Size() != b.Size() || a.IsFloat() && a != b || f.Panel == 0 && f.M.Size <= fewTiles*maxTileRows {
		return vec.Dot{}
	}
	if d := m.isa.Saturating; b == d.B && f.Depth == d.Depth {
		return d
	}
	return m.isa.Dots[b]
}

// depth returns how many steps of k a tile takes at once.
func (p *contraction) depth() int { return max(p.dot.Depth, 1) }

// elements returns the types that tiles read in packed A and B.
func (p *contraction) elements() (a, b tensor.DType) {
	if p.dot.Depth > 0 {
		return p.dot.A, p.dot.B
	}
	return p.sum, p.sum
}

func (p *contraction) choosePacking(m machine) {
	f := p.form
	packedA, packedB := p.elements()
	pack := func(to, from port, conjugate bool, cols int) *block {
		if !conjugate {
			return newCopy(m, to, from, cols)
		}
		return newBlock(m, []port{to, from}, formula{values: []scalar.Expr{expr.Conj(expr.Arg(0, p.sum))}}, cols)
	}
	a := port{dtype: f.Operands[nest.A].DType, row: f.M.Strides[nest.A], col: f.K.Strides[nest.A]}
	if f.Patches != nil {
		line := f.Patches.Slides[len(f.Patches.Slides)-1]
		a.row, a.col = line.Stride*line.InStride, patchStride(f.Patches)
	}
	// Rows a multiple of a page apart crowd into a few sets of the cache.
	const manyPanels = 16
	crowded := a.row*packedA.Size()%page == 0 && f.Panel != 0 && p.panels >= manyPanels && p.tiles > 1 && p.pairs == nil
	if p.flip != nil {
		packedA = a.dtype
	}
	if p.flip != nil || f.Patches != nil || f.ConjA || a.dtype != packedA || a.col != 1 && f.K.Size > 1 && !p.turned || crowded || f.K.Size%p.depth() != 0 {
		p.packA = pack(port{dtype: packedA, row: p.packedRow(), col: 1}, a, f.ConjA, p.blockK)
	}
	if !p.readsBDirectly(p.hasCode()) {
		b := port{dtype: f.Operands[nest.B].DType, row: p.layers() * f.K.Strides[nest.B], col: f.N.Strides[nest.B]}
		p.packB = pack(port{dtype: packedB, row: p.layers() * p.shape.cols(), col: p.depth()}, b, f.ConjB, p.shape.cols())
		if p.hasCode() && f.Panel == 0 && b.col == 1 && !f.ConjB && p.layers() == 1 {
			p.deal = dealCode(m.isa, b.dtype, p.shape.cols())
		}
	}
	if f.Quantized != nil {
		p.expand = expandCode(m.isa, f.Quantized)
	}
}

func (p *contraction) copiesA() bool { return p.packA != nil || p.pairs != nil }

// layers returns how many copies pack a piece of B. Where it is grouped before or
// after, each takes the rows that have the same place in their groups.
func (p *contraction) layers() int { return max(p.depth(), p.form.Depth) }

// packedRow is the stride of packed A: an odd number of cache lines, so that rows don't share a set.
func (p *contraction) packedRow() int {
	a, _ := p.elements()
	line := cacheLine / a.Size()
	if p.levelling != nil {
		return (ceilDiv(p.blockK+rowTerms, line) | 1) * line
	}
	return (ceilDiv(p.blockK, line) | 1) * line
}

// slabOfB returns the rectangle's first panel for the current block of k, and the bytes to the next.
func (r *rectangle) slabOfB() (b view, panel int) {
	f, width, depth := r.form, r.shape.cols(), r.depth()
	if r.k.len() == 0 {
		return view{}, 0
	}
	if f.Quantized != nil {
		return r.expandedSlab()
	}
	from := r.at[nest.B]
	if panel = width * f.N.Strides[nest.B]; f.Panel != 0 {
		panel = width * roundUp(f.K.Size, f.Depth)
	}
	from.offset += r.k.first*f.K.Strides[nest.B] + r.panels.first*panel
	if r.packB == nil {
		size := f.Operands[nest.B].DType.Size()
		return view{from.plus(0, size), depth * f.K.Strides[nest.B] * size}, panel * size
	}
	buffer, size, packedPanel := unsafe.Add(r.memory, r.bBuffer), r.packB.ports[0].dtype.Size(), roundUp(r.k.len(), depth)*width
	if r.k.len()%depth != 0 {
		clear(bytesAt(buffer, r.panels.len()*packedPanel*size))
	}
	dealt := 0
	if whole := r.cols(r.panels).len() / width; r.deal != nil && whole > 0 {
		element := f.Operands[nest.B].DType.Size()
		args := dealArgs{view{from.plus(0, element), f.K.Strides[nest.B] * element}, view{buffer, packedPanel * size}, r.k.len() / dealtRows, whole}
		r.deal.Call(unsafe.Pointer(&args))
		dealt = args.groups * dealtRows
		r.packRows(from, panel, interval{0, dealt}, r.panels.tail(whole))
	}
	r.packRows(from, panel, interval{dealt, r.k.len()}, r.panels)
	return view{buffer, depth * width * size}, packedPanel * size
}

// packRows packs part of the slab that starts at from, and whose panels lie so many elements apart.
func (r *rectangle) packRows(from cursor, panel int, rows, panels interval) {
	f, width, layers, skipped := r.form, r.shape.cols(), r.layers(), panels.first-r.panels.first
	// Go across the panels a few rows at a time if B is dense that way, so that its memory is read in order.
	const fewRows = 16
	step, packedPanel := rows.len(), roundUp(r.k.len(), r.depth())*width
	if f.N.Strides[nest.B] == 1 && panels.len() > 1 {
		step = fewRows * layers
	}
	for ; rows.len() > 0; rows = rows.tail(step) {
		count := rows.head(step).len()
		for layer := range min(layers, count) {
			at := [2]cursor{
				{unsafe.Add(r.memory, r.bBuffer), rowOffset(rows.first+layer, r.depth(), width) + skipped*packedPanel},
				{from.origin, from.offset + rowOffset(rows.first+layer, max(f.Depth, 1), f.K.Strides[nest.B]) + skipped*panel},
			}
			for i := panels.first; i < panels.end; i++ {
				r.packB.run(at[:], ceilDiv(count-layer, layers), r.cols(interval{i, i + 1}).len(), r.memory)
				at[0].offset, at[1].offset = at[0].offset+packedPanel, at[1].offset+panel
			}
		}
	}
}

// rowOffset returns where row k of B starts, if its rows are in groups of depth.
func rowOffset(k, depth, stride int) int { return (k-k%depth)*stride + k%depth }

// blockOfA returns the given rows of A, for the current block of k.
func (r *rectangle) blockOfA(rows interval) view {
	f := r.form
	if r.k.len() == 0 {
		return view{}
	}
	from := r.at[nest.A]
	from.offset += rows.first*f.M.Strides[nest.A] + r.k.first*f.K.Strides[nest.A]
	if r.packA == nil {
		size := f.Operands[nest.A].DType.Size()
		return view{from.plus(0, size), f.M.Strides[nest.A] * size}
	}
	if f.Patches != nil {
		r.packPatches(rows)
	} else {
		r.packA.run([]cursor{{origin: unsafe.Add(r.memory, r.aBuffer)}, from}, rows.len(), r.k.len(), r.memory)
	}
	if whole := roundUp(r.k.len(), r.depth()); whole > r.k.len() {
		r.zeroA(0, interval{0, rows.len()}, interval{r.k.len(), whole})
	}
	if r.flip != nil {
		r.flipA(rows.len())
	}
	to := &r.packA.ports[0]
	return view{unsafe.Add(r.memory, r.aBuffer), to.row * to.dtype.Size()}
}

// zeroA writes zeros to a piece of packed A whose rows and columns count from start.
func (r *rectangle) zeroA(start int, rows, cols interval) {
	to := &r.packA.ports[0]
	size := to.dtype.Size()
	for row := rows.first; row < rows.end; row++ {
		clear(bytesAt(unsafe.Add(r.memory, r.aBuffer+(start+row*to.row+cols.first)*size), cols.len()*size))
	}
}
