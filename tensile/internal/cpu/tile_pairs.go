package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
)

// multiplyPairs is the inner loop of a pairing. B lies in whole panels.
func (t *tileEmitter) multiplyPairs(a, b walker, ahead vec.Word) {
	var args tileArgs
	pointers, aRow, from := t.rowPointers(a), t.LoadWord(a.row), t.CopyWord(b.first)
	size := t.sum.Size()
	ofA := func(row, k int) vec.Vec { return t.Splat(t.sum, inRow(pointers, aRow, row, k*size)) }
	ofB := func(k int, vectors interval) (ys []vec.Vec) {
		for v := vectors.first; v < vectors.end; v++ {
			ys = append(ys, t.Load(t.sum, vec.At(from, (k*widestPanel+v*t.lanes)*size), vec.All))
		}
		return ys
	}
	single := func(k int, vectors interval) {
		ys := ofB(k, vectors)
		for row := 0; row < t.rows && len(ys) > 0; row++ {
			x := ofA(row, k)
			for i, y := range ys {
				t.AddProduct(t.sum, t.sums[row][vectors.first+i], x, y)
			}
		}
	}
	pair := func(k int, vectors interval) {
		op, add := scalar.OpAdd, t.AddProduct
		if pairSigns[k] < 0 {
			op, add = scalar.OpSub, t.SubtractProduct
		}
		y0, y1 := ofB(k, vectors), ofB(k+1, vectors)
		for row := 0; row < t.rows && len(y0) > 0; row++ {
			x0, x1 := ofA(row, k), ofA(row, k+1)
			for i := range y0 {
				add(t.sum, t.sums[row][vectors.first+i], t.Apply(op, t.sum, x0, y1[i]), t.Apply(op, t.sum, x1, y0[i]))
			}
		}
	}
	advance := func(steps int) {
		t.AddConst(from, steps*widestPanel*size)
		for _, pointer := range pointers {
			t.AddConst(pointer, steps*size)
		}
	}
	// A pair holds two rows of B, so the registers may have room for only half of the columns.
	const temporaries = 4
	all := interval{0, t.vectors}
	left, right := all, interval{}
	if (t.rows+2)*t.vectors+temporaries > t.isa.Registers {
		left, right = all.head(t.vectors/2), all.tail(t.vectors/2)
	}
	next, aheadStep, k := t.CopyWord(from), t.word(unsafe.Offsetof(args.aheadStep)), t.word(unsafe.Offsetof(args.k))
	t.AddWord(next, ahead)
	t.Loop(k, pairedSteps, func() {
		for range prefetchLines(t.isa) * pairedSteps / kUnroll {
			t.Prefetch(vec.At(next, 0), 2)
			t.AddWord(next, aheadStep)
		}
		for _, k := range []int{0, pairedSteps / 2} {
			pair(k, left)
			single(k+2, right)
			pair(k, right)
			single(k+2, left)
		}
		advance(pairedSteps)
	})
	t.Loop(k, 1, func() {
		single(0, all)
		advance(1)
	})
	for row, sums := range t.sums {
		factor, term := ofA(row, 0), ofA(row, 1)
		for _, sum := range sums {
			t.Set(sum, t.Apply(scalar.OpMulAdd, t.sum, sum, factor, term))
		}
	}
}
