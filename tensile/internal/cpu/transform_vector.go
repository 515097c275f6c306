package cpu

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
)

// transformArgs describe one tile, for a run of channels.
type transformArgs struct {
	vectors int
	tail    int // in ragged code, the lanes of its one vector
	// Each flag is 1 for a row or a column of the tile that exists.
	x, y  [2][problem.MaxTileSide]int
	tiles [maxOperands]tileView
}

// A tileView is where a tile of an operand is. Its numbers are bytes.
type tileView struct {
	origin  unsafe.Pointer
	skip    int // to the first element, which need not exist
	strides [2]int
}

// A transformKey is all that a transform's code depends on.
type transformKey struct {
	isa            *vec.ISA
	lines          [2]nest.Line
	cropsX, cropsY bool
	operands       [maxOperands]operand
	count          int // of operands
	value          scalar.Expr
	ragged         bool
}

var transformCodes cache[transformKey, *jit.Code]

// generate reports whether the transform has a vector form.
func (t *transform) generate(m machine) bool {
	f := t.form
	ports := portsOf(f.Operands, &f.Batch, &f.Channels)
	if m.isa == nil || ports[nest.TransformY].col != 1 || ports[nest.TransformX].col != 1 ||
		slices.ContainsFunc(ports, func(p port) bool { return p.isStaged() }) {
		return false
	}
	key := transformKey{
		isa: m.isa, lines: [2]nest.Line{f.Sides[0].Line, f.Sides[1].Line},
		cropsX: f.CropsX, cropsY: f.CropsY, count: len(ports), value: f.Value,
	}
	for i, p := range ports {
		key.operands[i] = operand{p.dtype, p.col == 0}
	}
	t.lanes = m.isa.Bytes / ports[nest.TransformX].dtype.Compute().Size()
	for i, channels := range [2]int{f.Channels.Size / t.lanes, f.Channels.Size % t.lanes} {
		if key.ragged = i == 1; channels == 0 {
			continue
		}
		if t.code[i] = transformCodes.get(&key, key.generate); t.code[i] == nil {
			return false
		}
	}
	return true
}

func (t *transform) inRegisters(p *tilePlace, args *transformArgs) {
	f := t.form
	for i := range f.Sides {
		args.x[i], args.y[i] = [problem.MaxTileSide]int{}, [problem.MaxTileSide]int{}
		for e := p.x[i].first; e < p.x[i].end; e++ {
			args.x[i][e] = 1
		}
		for e := range p.y[i].end {
			args.y[i][e] = 1
		}
	}
	args.tail = p.channels % t.lanes
	for ragged, vectors := range [2]int{p.channels / t.lanes, min(args.tail, 1)} {
		if args.vectors = vectors; vectors == 0 {
			continue
		}
		for i := range f.Operands {
			size, channel := f.Operands[i].DType.Size(), ragged*(p.channels-args.tail)
			strides := [2]int{f.Sides[0].Elements.Strides[i] * size, f.Sides[1].Elements.Strides[i] * size}
			args.tiles[i] = tileView{p.at[i].origin, (p.at[i].offset + channel*f.Channels.Strides[i]) * size, strides}
		}
		t.code[ragged].Call(unsafe.Pointer(args))
	}
}

type transformEmitter struct {
	emitter
	*transformKey
	stored scalar.Expr
	part   vec.Part
	column vec.Word // of the current vector
}

func (k *transformKey) generate() *jit.Code {
	name := fmt.Sprintf("transform %dx%d to %dx%d", k.lines[0].In, k.lines[1].In, k.lines[0].Out, k.lines[1].Out)
	return generate(k.isa, name, func(b vec.Builder) (ok bool) {
		t := transformEmitter{transformKey: k, stored: storable(k.value, k.operands[nest.TransformY].dtype)}
		exprs := slices.Concat([]scalar.Expr{t.stored}, k.lines[0].Values[:k.lines[0].Out], k.lines[1].Values[:k.lines[1].Out])
		if t.emitter, ok = newEmitter(b, k.isa, k.operands[:], nest.TransformX+1, exprs...); ok {
			t.emit()
		}
		return ok
	})
}

func (t *transformEmitter) emit() {
	var args transformArgs
	if t.ragged {
		t.part = t.First(t.LoadWord(t.field(unsafe.Offsetof(args.tail))), t.lane)
	}
	t.column = t.ConstWord(0)
	t.Loop(t.LoadWord(t.field(unsafe.Offsetof(args.vectors))), 1, func() {
		t.storeRows(t.loadColumns())
		t.advance(t.column, 1)
	})
}

func (t *transformEmitter) viewWord(operand int, offset uintptr) vec.Word {
	return t.LoadWord(t.field(unsafe.Offsetof(transformArgs{}.tiles) + uintptr(operand)*unsafe.Sizeof(tileView{}) + offset))
}

// first returns a pointer to the current vector of the first element of an operand's tile.
func (t *transformEmitter) first(operand int) vec.Word {
	pointer := t.viewWord(operand, unsafe.Offsetof(tileView{}.origin))
	t.AddWord(pointer, t.viewWord(operand, unsafe.Offsetof(tileView{}.skip)))
	if op := t.operands[operand]; !op.perRow {
		return t.PointTo(t.element(pointer, t.column, op.dtype, 0))
	}
	return pointer
}

func (t *transformEmitter) stride(operand, side int) vec.Word {
	return t.viewWord(operand, unsafe.Offsetof(tileView{}.strides)+uintptr(side)*unsafe.Sizeof(0))
}

// ifExists runs body, unless the tile is cropped and the flags at offset rule out element e of a side.
func (t *transformEmitter) ifExists(cropped bool, offset uintptr, side, e int, body func()) {
	if !cropped {
		body()
		return
	}
	t.IfPositive(t.LoadWord(t.field(offset+uintptr(side*problem.MaxTileSide+e)*unsafe.Sizeof(0))), body)
}

// apply returns what becomes of a line.
func (t *transformEmitter) apply(l *nest.Line, line []vec.Vec) (values []vec.Vec) {
	b := t.newBatch(1, func(x scalar.Expr, _ int) vec.Vec {
		if n := scalar.Root(x); n.Op == scalar.OpResult {
			return line[n.Index]
		}
		return 0
	})
	for _, value := range l.Values[:l.Out] {
		values = append(values, b.eval(scalar.Vectorise(value))[0])
	}
	return values
}

// loadColumns reads and transforms the columns of X's tile, and returns the rows that they make.
func (t *transformEmitter) loadColumns() [][]vec.Vec {
	flags, dtype := unsafe.Offsetof(transformArgs{}.x), t.operands[nest.TransformX].dtype
	rows, top, stride := make([][]vec.Vec, t.lines[0].Out), t.first(nest.TransformX), t.stride(nest.TransformX, 0)
	for col := range t.lines[1].In {
		line := make([]vec.Vec, t.lines[0].In)
		for row := 0; row < len(line) && t.cropsX; row++ {
			line[row] = t.Copy(t.Const(t.lane, scalar.Value{}))
		}
		t.ifExists(t.cropsX, flags, 1, col, func() {
			pointer := t.CopyWord(top)
			for row := range line {
				t.ifExists(t.cropsX, flags, 0, row, func() {
					if x := t.load(dtype, vec.At(pointer, 0), t.part); t.cropsX {
						t.Set(line[row], x)
					} else {
						line[row] = x
					}
				})
				t.AddWord(pointer, stride)
			}
		})
		t.AddWord(top, t.stride(nest.TransformX, 1))
		for row, value := range t.apply(&t.lines[0], line) {
			rows[row] = append(rows[row], value)
		}
	}
	return rows
}

// storeRows transforms the rows, applies the epilogue, and writes Y's tile.
func (t *transformEmitter) storeRows(rows [][]vec.Vec) {
	flags, lefts := unsafe.Offsetof(transformArgs{}.y), make([]vec.Word, t.count)
	eachOutput := func(body func(operand int)) {
		for i := range t.count {
			if i != nest.TransformX {
				body(i)
			}
		}
	}
	eachOutput(func(i int) { lefts[i] = t.first(i) })
	for row, line := range rows {
		t.ifExists(t.cropsY, flags, 0, row, func() {
			pointers := make([]vec.Word, t.count)
			eachOutput(func(i int) { pointers[i] = t.CopyWord(lefts[i]) })
			for col, result := range t.apply(&t.lines[1], line) {
				t.ifExists(t.cropsY, flags, 1, col, func() { t.finish(result, pointers) })
				eachOutput(func(i int) { t.AddWord(pointers[i], t.stride(i, 1)) })
			}
		})
		eachOutput(func(i int) { t.AddWord(lefts[i], t.stride(i, 0)) })
	}
}

func (t *transformEmitter) finish(result vec.Vec, pointers []vec.Word) {
	value := t.newBatch(1, func(x scalar.Expr, _ int) vec.Vec {
		n := scalar.Root(x)
		switch i := nest.TransformX + 1 + n.Index; {
		case n.Op == scalar.OpResult:
			return result
		case n.Op != scalar.OpArg:
			return 0
		case t.operands[i].perRow:
			return t.splat(t.operands[i].dtype, vec.At(pointers[i], 0))
		default:
			return t.load(t.operands[i].dtype, vec.At(pointers[i], 0), t.part)
		}
	}).eval(t.stored)[0]
	t.store(t.operands[nest.TransformY].dtype, vec.At(pointers[nest.TransformY], 0), value, t.part)
}
