package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
)

// A rowsEmitter generates a rowsKernel's code.
type rowsEmitter struct {
	emitter
	formula
	operands []operand
	loops    []rowLoop // one for each round of passes, and one for any dense outputs

	pointers []vec.Word // to the current row of each operand
	column   vec.Word
	fetches  []vec.Word // to what each is to fetch next, but for its distance
	numbers  []vec.Vec  // at the start of the current row, for each operand that counts

	uniform  map[scalar.Expr]vec.Vec  // values that hold for the whole of the current row
	buffered map[scalar.Expr]vec.Word // values that an earlier pass has left in scratch space
	buffers  map[int]vec.Word         // for each pass that does so
}

// emitRows generates f, and notes in k what the code needs and costs.
func emitRows(b vec.Builder, isa *vec.ISA, operands []operand, f formula, k *rowsKernel) bool {
	r := rowsEmitter{formula: f.vectorised(operands), operands: operands, buffered: map[scalar.Expr]vec.Word{}, buffers: map[int]vec.Word{}}
	exprs := r.exprs()
	var ok bool
	if r.emitter, ok = newEmitter(b, isa, operands, len(f.values), exprs...); !ok {
		return false
	}
	operations := len(scalar.Order(exprs...))
	k.cycles = float64(operations+4*len(operands)) / float64(2*r.lanes)
	r.reserveBuffers(exprs)
	k.buffers = len(r.buffers)
	r.planLoops(isa)
	k.loops = len(r.loops)
	r.emit()
	return true
}

// A rowLoop is one of the loops along a row.
type rowLoop struct {
	width int     // how many vectors it takes at a time
	share float64 // of the time that they all take
}

// mostSums is how many sums of its own a pass needs, to hide the latency of adding to one.
const mostSums = 4

// planLoops gives each loop as many vectors as the registers hold, if it has long chains of operations to overlap.
func (r *rowsEmitter) planLoops(isa *vec.ISA) {
	const long, widest, streaming = 12, 8, 12
	varies, buffered, total := map[scalar.Expr]bool{}, map[scalar.Expr]bool{}, 0.0
	add := func(exprs []scalar.Expr, sums, extra int) {
		for _, x := range scalar.Order(exprs...) {
			n := scalar.Root(x)
			varies[x] = n.Op == scalar.OpArg && !r.operands[len(r.values)+n.Index].perRow || slices.ContainsFunc(n.Operands(), func(arg scalar.Expr) bool { return varies[arg] })
		}
		operations, registers := crowding(exprs, func(x scalar.Expr) bool { return !varies[x] }, func(x scalar.Expr) bool { return buffered[x] })
		spare := isa.Registers - 2 - sums*mostSums
		for _, x := range scalar.Order(exprs...) {
			if n := scalar.Root(x); n.Op == scalar.OpArg && r.operands[len(r.values)+n.Index].counts {
				spare -= 2
			} else if !varies[x] && (n.Op == scalar.OpArg || n.Op == scalar.OpResult) {
				spare--
			}
		}
		loop := rowLoop{mostSums, float64(operations + sums + extra)}
		if slices.ContainsFunc(r.operands, func(op operand) bool { return op.dtype.IsComplex() }) {
			loop.width = isa.Registers / 8
		} else if operations >= long {
			loop.width = min(max(spare/registers, isa.Registers/8), widest)
		}
		r.loops, total = append(r.loops, loop), total+loop.share
	}
	for first := 0; first < len(r.passes); first += nest.Round(r.passes, first) {
		var exprs []scalar.Expr
		for _, p := range r.passes[first:][:nest.Round(r.passes, first)] {
			exprs = append(exprs, p.Value)
		}
		add(exprs, len(exprs), 0)
		for i, x := range exprs {
			buffered[x] = r.buffers[first+i] != 0
		}
	}
	if slices.ContainsFunc(r.operands[:len(r.values)], func(op operand) bool { return !op.perRow }) {
		add(r.values, 0, streaming)
	}
	for i := range r.loops {
		r.loops[i].share /= total
	}
}

// field returns the address of a field of the arguments.
func (e emitter) field(offset uintptr) vec.Address { return vec.At(e.Args(), int(offset)) }

// viewFields returns the addresses of the fields of views[i], which lies at offset in the arguments.
func (e emitter) viewFields(offset uintptr, i int) (first, row vec.Address) {
	offset += uintptr(i) * unsafe.Sizeof(view{})
	return e.field(offset + unsafe.Offsetof(view{}.first)), e.field(offset + unsafe.Offsetof(view{}.row))
}

// reserveBuffers gives a row of scratch space to each pass whose value is used
// again, so that softmax takes each exponential once.
func (r *rowsEmitter) reserveBuffers(exprs []scalar.Expr) {
	var args rowsArgs
	var next vec.Word
	end := 0 // of the current round
	for i, p := range r.passes {
		if i == end {
			end += nest.Round(r.passes, i)
		}
		if n := scalar.Root(p.Value); len(n.Operands()) == 0 || n.Type.IsComplex() || !slices.Contains(scalar.Order(exprs[end:]...), p.Value) {
			continue
		}
		if next == 0 {
			next = r.LoadWord(r.field(unsafe.Offsetof(args.scratch)))
		}
		r.buffers[i] = r.CopyWord(next)
		r.AddWord(next, r.LoadWord(r.field(unsafe.Offsetof(args.bufferStride))))
	}
}

func (r *rowsEmitter) emit() {
	var args rowsArgs
	for i := range r.operands {
		first, _ := r.viewFields(unsafe.Offsetof(args.views), i)
		r.pointers = append(r.pointers, r.LoadWord(first))
	}
	r.startCounting()
	r.Loop(r.LoadWord(r.field(unsafe.Offsetof(args.rows))), 1, func() {
		r.startFetching()
		r.uniform = map[scalar.Expr]vec.Vec{}
		for i, loop := 0, 0; i < len(r.passes); i, loop = i+nest.Round(r.passes, i), loop+1 {
			r.round(i, &r.loops[loop])
		}
		r.outputs()
		for i, pointer := range r.pointers {
			if _, row := r.viewFields(unsafe.Offsetof(args.views), i); r.operands[i].counts {
				r.increase(r.numbers[i], r.counted(i, unsafe.Offsetof(counter{}.row)))
			} else {
				r.AddWord(pointer, r.LoadWord(row))
			}
		}
	})
}

// hoist computes the parts of exprs that don't change along the row.
func (r *rowsEmitter) hoist(exprs ...scalar.Expr) {
	b := r.newBatch(1, func(x scalar.Expr, _ int) vec.Vec {
		if n := scalar.Root(x); n.Op == scalar.OpArg && r.uniform[x] == 0 {
			i := len(r.values) + n.Index
			return r.splat(r.operands[i].dtype, vec.At(r.pointers[i], 0))
		}
		return r.uniform[x]
	})
	for _, x := range scalar.Order(exprs...) {
		n := scalar.Root(x)
		varies := n.Op == scalar.OpArg && !r.operands[len(r.values)+n.Index].perRow
		if !varies && !slices.ContainsFunc(n.Operands(), func(arg scalar.Expr) bool { return r.uniform[arg] == 0 }) {
			r.uniform[x] = b.eval(x)[0]
		}
	}
}

// along calls body for the row's vectors: several at a time, then singly, then the part of one.
func (r *rowsEmitter) along(loop *rowLoop, body func(b *batch, part vec.Part)) {
	next := r.countAlong()
	left := r.LoadWord(r.field(unsafe.Offsetof(rowsArgs{}.cols)))
	r.column = r.ConstWord(0)
	step := func(width int, part vec.Part) {
		body(r.newBatch(width, func(x scalar.Expr, i int) vec.Vec {
			switch n := scalar.Root(x); {
			case r.uniform[x] != 0:
			case r.buffered[x] != 0:
				return r.Load(r.lane, r.element(r.buffered[x], r.column, r.lane, i), vec.All)
			case n.Op == scalar.OpArg && r.operands[len(r.values)+n.Index].counts:
				return next(len(r.values) + n.Index)
			case n.Op == scalar.OpArg:
				op := len(r.values) + n.Index
				return r.load(r.operands[op].dtype, r.element(r.pointers[op], r.column, r.operands[op].dtype, i), part)
			}
			return r.uniform[x]
		}), part)
	}
	for _, width := range slices.Compact([]int{loop.width, min(loop.width, mostSums), 1}) {
		r.Loop(left, width*r.lanes, func() {
			r.fetch(loop, width)
			step(width, vec.All)
			r.advance(r.column, width)
		})
	}
	r.IfPositive(left, func() { step(1, r.First(left, r.lane)) })
}

// outputs stores every value. All are computed before any is stored, since an output may be an input.
func (r *rowsEmitter) outputs() {
	r.hoist(r.values...)
	var dense []int
	for i, op := range r.operands[:len(r.values)] {
		if !op.perRow {
			dense = append(dense, i)
		}
	}
	if len(dense) > 0 {
		r.along(&r.loops[len(r.loops)-1], func(b *batch, part vec.Part) {
			for _, out := range dense {
				b.eval(r.values[out])
			}
			for _, out := range dense {
				t := r.operands[out].dtype
				for i, x := range b.eval(r.values[out]) {
					r.put(r.operands[out], r.element(r.pointers[out], r.column, t, i), x, part)
				}
			}
		})
	}
	for i, op := range r.operands[:len(r.values)] {
		if op.perRow {
			r.store(op.dtype, vec.At(r.pointers[i], 0), r.uniform[r.values[i]], r.First(r.ConstWord(1), r.lane))
		}
	}
}
