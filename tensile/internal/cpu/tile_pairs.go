package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
)

const (
	// pairedTileRows leaves registers for two rows of B, two elements of A and their two sums.
	pairedTileRows = 5
	groupsInRun    = 16 // of pairedSteps each
)

// A pairEmitter emits the inner loop of a pairing. B lies in whole panels.
type pairEmitter struct {
	*tileEmitter
	pointers   []vec.Word // to the rows of A
	aRow, from vec.Word
}

func (t *tileEmitter) multiplyPairs(a, b walker, ahead vec.Word) {
	var args tileArgs
	p := pairEmitter{t, t.rowPointers(a), t.LoadWord(a.row), t.CopyWord(b.first)}
	next, aheadStep := t.CopyWord(p.from), t.word(unsafe.Offsetof(args.aheadStep))
	t.AddWord(next, ahead)
	t.sumRuns(t.word(unsafe.Offsetof(args.groups)), groupsInRun, func(groups vec.Word) {
		t.Loop(groups, 1, func() {
			for range t.prefetches * pairedSteps / kUnroll {
				t.Prefetch(vec.At(next, 0), 2)
				t.AddWord(next, aheadStep)
			}
			for _, k := range []int{0, pairedSteps / 2} {
				p.pair(k)
				p.single(k + 2)
			}
			p.move(pairedSteps)
		})
	})
	t.Loop(t.word(unsafe.Offsetof(args.rest)), 1, func() {
		p.single(0)
		p.move(1)
	})
	for row, sums := range t.sums {
		factor, term := p.ofA(row, 0), p.ofA(row, 1)
		for v, sum := range sums {
			sums[v] = t.Apply(scalar.OpMulAdd, t.sum, sum, factor, term)
		}
	}
}

func (p pairEmitter) ofA(row, k int) vec.Vec {
	return p.Splat(p.sum, inRow(p.pointers, p.aRow, row, k*p.sum.Size()))
}

func (p pairEmitter) ofB(k int) []vec.Vec {
	ys := make([]vec.Vec, p.vectors)
	for v := range ys {
		ys[v] = p.Load(p.sum, vec.At(p.from, (k*widestPanel+v*p.lanes)*p.sum.Size()), vec.All)
	}
	return ys
}

func (p pairEmitter) single(k int) {
	ys := p.ofB(k)
	for row, sums := range p.sums {
		x := p.ofA(row, k)
		for v, sum := range sums {
			p.AddProduct(p.sum, sum, x, ys[v])
		}
	}
}

func (p pairEmitter) pair(k int) {
	op, add := scalar.OpAdd, p.AddProduct
	if pairSigns[k] < 0 {
		op, add = scalar.OpSub, p.SubtractProduct
	}
	y0, y1 := p.ofB(k), p.ofB(k+1)
	for row, sums := range p.sums {
		x0, x1 := p.ofA(row, k), p.ofA(row, k+1)
		for v, sum := range sums {
			add(p.sum, sum, p.Apply(op, p.sum, x0, y1[v]), p.Apply(op, p.sum, x1, y0[v]))
		}
	}
}

func (p pairEmitter) move(steps int) {
	p.AddConst(p.from, steps*widestPanel*p.sum.Size())
	for _, pointer := range p.pointers {
		p.AddConst(pointer, steps*p.sum.Size())
	}
}
