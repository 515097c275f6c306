package cpu

import "github.com/shale-go/shale/tensile/internal/nest"

// Packing B pays once more than fewTiles share a panel, and its rows reach over more than compactB bytes.
const compactB, fewTiles = 32 << 10, 2

// Rows up to shortRow bytes apart arrive from L2 about as fast as packed ones, so they may reach over nearB bytes.
const shortRow, nearB = 2048, 256 << 10

// hasFewTiles reports whether packing B would not repay itself. It does so sooner if it also converts.
func (p *contraction) hasFewTiles() bool {
	return p.tiles <= fewTiles || p.tiles <= 2*fewTiles && p.form.Operands[nest.B].DType == p.sum
}

// readsBDirectly reports whether the tiles can read B's own type and strides.
func (p *contraction) readsBDirectly(generated bool) bool {
	f := p.form
	if f.ConjB || max(f.Depth, 1) != p.depth() || !generated && f.Operands[nest.B].DType != p.sum {
		return false
	}
	reach := abs(f.K.Strides[nest.B]) * min(f.K.Size, p.blockK) * f.Operands[nest.B].DType.Size()
	dense := f.N.Strides[nest.B] == 1 || f.N.Size == 1
	limit := compactB
	if p.turned { // B then has few columns, and is nearly a slab already
		limit = 512 << 10
	} else if b := f.Operands[nest.B].DType; b == p.sum && abs(f.K.Strides[nest.B])*b.Size() <= shortRow {
		limit = nearB
	}
	return f.Panel != 0 || dense && (p.hasFewTiles() || reach <= limit)
}

// readsATurned reports whether A is transposed, and meets too few columns to repay a copy.
func (p *contraction) readsATurned(m machine) bool {
	const longestStep = 4096 // longer steps crowd into a few sets of the cache
	f, fewColumns := p.form, 512
	if m.hasSmallL2() && f.Operands[nest.A].Extent > m.l1/2 {
		fewColumns = p.shape.cols()
	}
	plain := f.Patches == nil && !f.ConjA && p.dot.Depth == 0 && f.Operands[nest.A].DType == p.sum
	step := f.K.Strides[nest.A]
	return plain && f.M.Strides[nest.A] == 1 && step > 1 && step*p.sum.Size() <= longestStep && f.N.Size <= fewColumns
}

// sweepB shortens the blocks of k if B is read once, where it is. The tiles then
// cross it a few rows at a time, which the hardware can prefetch.
func (p *contraction) sweepB(m machine, longestBlock int) {
	f := p.form
	stride := max(abs(f.K.Strides[nest.B])*p.sum.Size(), 1)
	if !p.hasFewTiles() || f.Panel != 0 || f.N.Strides[nest.B] != 1 || p.panels <= fewTiles && stride <= shortRow {
		return
	}
	rows := max(compactB/stride, min(nearB/stride, 64), 16)
	switch {
	case !m.hasSmallL2():
		p.far = m.streamsIn(f.Operands[nest.B])
	case stride%page == 0, p.tiles == 1 && (stride > shortRow || stride%(page/4) == 0):
		rows = 12 // more would crowd a set of the cache, or outrun the prefetcher
	case stride > shortRow:
		rows = 24
	}
	p.blockK = evenStep(f.K.Size, min(rows, longestBlock), kUnroll)
	if p.tiles == 1 && !f.Bounded {
		p.blockStrides = &[2 + MaxDirect]int{p.blockK * p.sum.Size(), p.blockK * f.K.Strides[nest.B] * f.Operands[nest.B].DType.Size()}
	}
}

// nextBlocks returns the leading part of k that the tiles take at once. Batched partials take
// several blocks, between the first, which starts the sums, and the last, which finishes them.
func (r *rectangle) nextBlocks(k interval) (_ interval, blocks int) {
	blocks = 1
	if r.blockStrides != nil && k.first > 0 && r.partials != nil && r.packA == nil && r.packB == nil {
		bytes := r.blockK * r.cols(r.panels).len() * r.sum.Size() // a ragged panel goes over them again
		blocks = max(min((k.len()-1)/r.blockK, nearB/bytes), 1)
	}
	return k.head(blocks * r.blockK), blocks
}
