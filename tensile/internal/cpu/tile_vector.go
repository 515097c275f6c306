package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
)

// kUnroll is how many steps of k one trip of a tile's loop takes.
const kUnroll = 4

// stepsInRun is so many that joining the runs of a long sum takes about a hundredth of its time.
const stepsInRun = 256

type tileEmitter struct {
	emitter
	*tileKey
	tileVariant
	stored scalar.Expr

	sums   [][]vec.Vec
	last   vec.Part   // of the last vector in each row
	column vec.Word   // of the current panel
	beside []vec.Word // bytes from that to each further one that the tile reads
}

func (e emitter) word(offset uintptr) vec.Word { return e.LoadWord(e.field(offset)) }

// A walker points at the first row of the current tile of an operand.
type walker struct {
	first vec.Word
	row   vec.Address // where its stride is
}

func (t *tileEmitter) newWalker(offset uintptr, i int) walker {
	first, row := t.viewFields(offset, i)
	return walker{t.LoadWord(first), row}
}

// eachRow calls body with a pointer to each row of the tile of w.
func (t *tileEmitter) eachRow(w walker, body func(row int, pointer vec.Word)) {
	pointer, stride := t.CopyWord(w.first), t.LoadWord(w.row)
	for row := range t.rows {
		if row > 0 {
			t.AddWord(pointer, stride)
		}
		body(row, pointer)
	}
}

// plusRows returns base + n·stride, for a positive n.
func (t *tileEmitter) plusRows(base, stride vec.Word, n int) vec.Word {
	for scale := 8; n > 0; scale /= 2 {
		for ; n >= scale; n -= scale {
			base = t.PointTo(vec.Address{Base: base, Index: stride, Scale: scale})
		}
	}
	return base
}

func (t *tileEmitter) part(vector int) vec.Part {
	if vector == t.vectors-1 {
		return t.last
	}
	return vec.All
}

func (t *tileEmitter) emit() {
	var args tileArgs
	a, partial := t.newWalker(unsafe.Offsetof(args.a), 0), t.newWalker(unsafe.Offsetof(args.partial), 0)
	var views []walker
	for i := range t.count {
		views = append(views, t.newWalker(unsafe.Offsetof(args.views), i))
	}
	if t.ragged {
		t.last = t.First(t.word(unsafe.Offsetof(args.tail)), t.lane)
	}
	if t.window.slides != 0 {
		t.AddWord(a.first, t.word(unsafe.Offsetof(windowArgs{}.skip)))
	}
	var ahead vec.Word // none if nothing is prefetched, which leaves registers for the pointers
	if t.prefetches > 0 || t.far {
		ahead = t.word(unsafe.Offsetof(args.ahead))
	}
	var entryOfB vec.Word
	if t.batched {
		entryOfB = t.word(unsafe.Offsetof(args.b))
	}
	t.Loop(t.word(unsafe.Offsetof(args.down)), 1, func() {
		b := t.newWalker(unsafe.Offsetof(args.b), 0)
		if t.batched {
			b.first = t.CopyWord(entryOfB)
		}
		t.column = t.ConstWord(0)
		t.Loop(t.word(unsafe.Offsetof(args.across)), 1, func() {
			if t.window.slides != 0 {
				t.slide(a, b)
			} else {
				t.prefetch(views)
				t.startProduct()
				if t.paired {
					t.multiplyPairs(a, b, ahead)
				} else {
					t.multiply(a, b, ahead)
				}
				t.resume(partial)
			}
			t.finish(views)
			t.AddWord(b.first, t.word(unsafe.Offsetof(args.panel)))
			t.advance(t.column, t.vectors)
		})
		if t.batched {
			strides := t.word(unsafe.Offsetof(args.entryStrides))
			for i, w := range append([]walker{a, {first: entryOfB}}, views...) {
				t.AddWord(w.first, t.LoadWord(vec.At(strides, 8*i)))
			}
			return
		}
		for _, w := range append(views, a, partial) {
			t.AddWord(w.first, t.plusRows(t.ConstWord(0), t.LoadWord(w.row), t.rows)) // once, as it may be spilled
		}
		if ahead != 0 {
			t.AddWord(ahead, t.word(unsafe.Offsetof(args.aheadTile)))
		}
	})
}

// prefetch asks for the epilogue's operands, which then arrive during the sum.
func (t *tileEmitter) prefetch(views []walker) {
	for i, w := range views {
		if op := t.operands[i]; !op.perRow && !t.cached {
			t.eachRow(w, func(row int, pointer vec.Word) {
				for v := 0; v < t.vectors && (row == 0 || t.sameRows>>i&1 == 0); v += max(cacheLine/(t.lanes*op.dtype.Size()), 1) {
					t.Prefetch(t.element(pointer, t.column, op.dtype, v), 1)
				}
			})
		}
	}
}

func (t *tileEmitter) start(identity scalar.Expr) {
	t.sums = make([][]vec.Vec, t.rows)
	for row := range t.sums {
		for range t.vectors {
			t.sums[row] = append(t.sums[row], t.Copy(t.constant(scalar.Root(identity))))
		}
	}
}

// resume adds the sums of earlier blocks. Starting from them would round more.
func (t *tileEmitter) resume(partial walker) {
	t.IfPositive(t.word(unsafe.Offsetof(tileArgs{}.resume)), func() {
		t.eachRow(partial, func(row int, pointer vec.Word) {
			for v, sum := range t.sums[row] {
				earlier := t.Load(t.sum, t.element(pointer, t.column, t.sum, v), t.part(v))
				t.Set(sum, t.Apply(scalar.OpAdd, t.sum, sum, earlier))
			}
		})
	})
}

// rowsPerPointer is how many rows one pointer reaches: an address can add the stride once or twice.
const rowsPerPointer = 3

func (t *tileEmitter) rowPointers(a walker) []vec.Word {
	pointers, stride := []vec.Word{t.CopyWord(a.first)}, t.LoadWord(a.row)
	for row := rowsPerPointer; row < t.rows; row += rowsPerPointer {
		pointers = append(pointers, t.plusRows(pointers[len(pointers)-1], stride, rowsPerPointer))
	}
	return pointers
}

func inRow(pointers []vec.Word, stride vec.Word, row, offset int) vec.Address {
	at := vec.At(pointers[row/rowsPerPointer], offset)
	if at.Scale = row % rowsPerPointer; at.Scale > 0 {
		at.Index = stride
	}
	return at
}

// vectorOfB loads some of the tile's columns of one row.
func (t *tileEmitter) vectorOfB(from vec.Word, v int) vec.Vec {
	at, part := vec.At(from, 0), t.part(v)
	if n := t.panelVectors; n > 0 && v >= n {
		at.Index, at.Scale, v = t.beside[v/n-1], 1, v%n
	}
	if t.dot.Depth > 0 { // groups come in whole panels
		at.Offset = v * t.lanes * t.dot.Depth * t.dot.B.Size()
		return t.LoadGroups(t.dot, at)
	}
	at.Offset = v * t.lanes * t.b.Size()
	return t.load(t.b, at, part)
}

// rowOfB loads all of them.
func (t *tileEmitter) rowOfB(from vec.Word) []vec.Vec {
	ys := make([]vec.Vec, t.vectors)
	for v := range ys {
		ys[v] = t.vectorOfB(from, v)
	}
	return ys
}

func (t *tileEmitter) addProduct(sum, x, y vec.Vec) {
	if t.dot.Depth > 0 {
		t.AddDot(t.dot, sum, x, y)
	} else {
		t.AddProduct(t.sum, sum, x, y)
	}
}

// startProduct clears the sums or, if a is flipped or paired, loads what makes up for that.
func (t *tileEmitter) startProduct() {
	if !t.flipped && !t.paired {
		t.start(scalar.Int(t.sum, 0))
		return
	}
	t.sums = make([][]vec.Vec, t.rows)
	from := t.word(unsafe.Offsetof(tileArgs{}.start))
	for v := range t.vectors {
		first := t.Load(t.sum, t.element(from, t.column, t.sum, v), t.part(v))
		for row := range t.sums {
			t.sums[row] = append(t.sums[row], t.Copy(first))
		}
	}
}

// addToRow adds to sums the element of A at a times ys, which it loads from b if they are not yet.
func (t *tileEmitter) addToRow(sums []vec.Vec, a vec.Address, ys []vec.Vec, b vec.Word) {
	var x vec.Vec
	for v, sum := range sums {
		if ys[v] == 0 {
			ys[v] = t.vectorOfB(b, v)
		}
		if len(sums) == 1 && t.sum.IsFloat() && t.dot.Depth == 0 {
			t.AddScaled(t.sum, sum, ys[v], a)
			return
		}
		if v == 0 {
			x = t.Splat(t.sum, a)
		}
		t.addProduct(sum, x, ys[v])
	}
}

// multiply is a product's inner loop: for each k, a row of B times each element of a column of A.
func (t *tileEmitter) multiply(a, b walker, ahead vec.Word) {
	var args tileArgs
	pointers := t.rowPointers(a)
	aRow, bRow, from := t.LoadWord(a.row), t.LoadWord(b.row), t.CopyWord(b.first)
	if t.turned {
		pointers, aRow = pointers[:1], t.word(unsafe.Offsetof(args.aAhead))
	}
	for i := 1; t.panelVectors > 0 && i*t.panelVectors < t.vectors; i++ {
		t.beside = append(t.beside, t.plusRows(t.ConstWord(0), t.word(unsafe.Offsetof(args.beside)), i))
	}
	steps := func(n int) {
		for k := range n {
			for line := 0; t.far && line < t.vectors*t.lanes*t.b.Size(); line += cacheLine {
				t.Prefetch(vec.Address{Base: from, Index: ahead, Scale: 1, Offset: line}, fetchLevel)
			}
			ys := make([]vec.Vec, t.vectors)
			for row, sums := range t.sums {
				at := vec.At(pointers[0], row*t.sum.Size())
				if !t.turned {
					at = inRow(pointers, aRow, row, k*t.sum.Size())
				}
				t.addToRow(sums, at, ys, from)
			}
			t.AddWord(from, bRow)
			if t.turned {
				t.Prefetch(vec.Address{Base: pointers[0], Index: aRow, Scale: 1}, 2)
				t.AddWord(pointers[0], t.word(unsafe.Offsetof(args.aStep)))
			}
		}
		for i := 0; i < len(pointers) && !t.turned; i++ {
			t.AddConst(pointers[i], n*t.sum.Size())
		}
	}
	var next, aheadStep vec.Word
	if ahead != 0 {
		next, aheadStep = t.CopyWord(from), t.word(unsafe.Offsetof(args.aheadStep))
		t.AddWord(next, ahead)
	}
	k := t.word(unsafe.Offsetof(args.k))
	sum := func(k vec.Word) {
		t.Loop(k, kUnroll, func() {
			for range t.prefetches {
				t.Prefetch(vec.At(next, 0), 2)
				t.AddWord(next, aheadStep)
			}
			steps(kUnroll)
		})
		t.Loop(k, 1, func() { steps(1) })
	}
	if t.inRuns {
		t.sumRuns(k, stepsInRun, sum)
	} else {
		sum(k)
	}
}

// sumRuns cuts count into runs, of which only the first may be short. Each is summed apart, and
// then joins the total: short sums round less. sum emits a run, and must count its word down to 0.
func (t *tileEmitter) sumRuns(count vec.Word, length int, sum func(count vec.Word)) {
	totals, run := t.sums, t.CopyWord(count)
	t.AddConst(run, -1)
	t.Loop(run, length, func() {}) // which leaves the remainder
	t.AddConst(run, 1)
	t.AddConst(count, length-1)
	t.Loop(count, length, func() {
		t.start(scalar.Int(t.sum, 0))
		sum(run)
		t.AddConst(run, length)
		for row, sums := range t.sums {
			for v, sum := range sums {
				t.Set(totals[row][v], t.Apply(scalar.OpAdd, t.sum, sum, totals[row][v]))
			}
		}
	})
	for row, sums := range t.sums { // the totals have had to live in the frame
		for v := range sums {
			sums[v] = t.Copy(totals[row][v])
		}
	}
}

// finish applies the epilogue and stores the tile, a row at a time.
func (t *tileEmitter) finish(views []walker) {
	// Under new names, sums that the epilogue crowds out of the registers are spilled
	// only here, and not in the inner loop.
	for _, sums := range t.sums {
		for v := range sums {
			sums[v] = t.Copy(sums[v])
		}
	}
	pointers, strides := make([]vec.Word, len(views)), make([]vec.Word, len(views))
	for i, w := range views {
		pointers[i], strides[i] = t.CopyWord(w.first), t.LoadWord(w.row)
	}
	for row, sums := range t.sums {
		for i := 0; i < len(views) && row > 0; i++ {
			t.AddWord(pointers[i], strides[i])
		}
		values := t.newBatch(t.vectors, func(x scalar.Expr, v int) vec.Vec {
			switch n := scalar.Root(x); {
			case n.Op == scalar.OpResult:
				return sums[v]
			case n.Op != scalar.OpArg:
				return 0
			case t.operands[1+n.Index].perRow:
				return t.splat(t.operands[1+n.Index].dtype, vec.At(pointers[1+n.Index], 0))
			default:
				dtype := t.operands[1+n.Index].dtype
				return t.load(dtype, t.element(pointers[1+n.Index], t.column, dtype, v), t.part(v))
			}
		}).eval(t.stored)
		for v, x := range values {
			t.store(t.operands[0].dtype, t.element(pointers[0], t.column, t.operands[0].dtype, v), x, t.part(v))
		}
	}
}
