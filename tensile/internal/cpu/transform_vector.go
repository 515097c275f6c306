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
	pixelsArgs
	// Each flag is 1 for a row or a column of the tile that exists.
	x, y [2][problem.MaxTileSide]int
}

// A transformKey is all that a transform's code depends on.
type transformKey struct {
	pixelsKey
	lines          [2]nest.Line
	cropsX, cropsY bool
}

var transformCodes cache[transformKey, *jit.Code]

// generate reports whether the transform has a vector form.
func (t *transform) generate(m machine) (ok bool) {
	f := t.form
	if t.key, ok = newPixelsKey(m, portsOf(f.Operands, &f.Batch, &f.Channels), f.FirstInput, f.Value); !ok {
		return false
	}
	for i := f.FirstInput; i < len(f.Operands); i++ { // a residual's next tile, which no prefetcher would guess
		if op := &t.key.operands[i]; !op.perRow {
			op.ahead = int32(f.Sides[1].Tiles.Strides[i] * op.dtype.Size() % (1 << 30))
		}
	}
	key := transformKey{t.key, [2]nest.Line{f.Sides[0].Line, f.Sides[1].Line}, f.CropsX, f.CropsY}
	t.code, ok = key.codeFor(f.Channels.Size, func() *jit.Code { return transformCodes.get(&key, key.build) })
	return ok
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
	for i := range f.Operands {
		v, size := &args.views[i], f.Operands[i].DType.Size()
		v.origin, v.skip = p.at[i].origin, p.at[i].offset*size
		v.strides = [2]int{f.Sides[0].Elements.Strides[i] * size, f.Sides[1].Elements.Strides[i] * size}
	}
	t.code.run(&t.key, &args.pixelsArgs, p.channels)
}

func (k *transformKey) build() *jit.Code {
	down, across := &k.lines[0], &k.lines[1]
	name := fmt.Sprintf("transform %dx%d to %dx%d", down.In, across.In, down.Out, across.Out)
	return k.generate(name, slices.Concat(down.Values[:down.Out], across.Values[:across.Out]), func(p *pixelsEmitter) {
		p.eachVector(func() {
			rows := k.loadColumns(p)
			results := func(row int) []vec.Vec { return applyLine(p, across, rows[row]) }
			p.storeRows(len(rows), results, byFlags(p, k.cropsY, unsafe.Offsetof(transformArgs{}.y)))
		})
	})
}

// byFlags returns the guard that reads the flags at offset, if the tile is cropped.
func byFlags(p *pixelsEmitter, cropped bool, offset uintptr) guard {
	if !cropped {
		return always
	}
	return func(side, e int, body func()) {
		p.IfPositive(p.word(offset+uintptr(side*problem.MaxTileSide+e)*unsafe.Sizeof(0)), body)
	}
}

// applyLine returns what becomes of the elements of a line.
func applyLine(p *pixelsEmitter, l *nest.Line, elements []vec.Vec) (values []vec.Vec) {
	b := p.newBatch(1, func(x scalar.Expr, _ int) vec.Vec {
		if n := scalar.Root(x); n.Op == scalar.OpResult {
			return elements[n.Index]
		}
		return 0
	})
	for _, value := range l.Values[:l.Out] {
		values = append(values, b.eval(scalar.Vectorise(value))[0])
	}
	return values
}

// loadColumns reads and transforms the columns of X's tile, and returns the rows that they make.
func (k *transformKey) loadColumns(p *pixelsEmitter) [][]vec.Vec {
	ifExists := byFlags(p, k.cropsX, unsafe.Offsetof(transformArgs{}.x))
	rows, top, stride := make([][]vec.Vec, k.lines[0].Out), p.first(nest.TransformX), p.stride(nest.TransformX, 0)
	for col := range k.lines[1].In {
		line := make([]vec.Vec, k.lines[0].In)
		for row := 0; row < len(line) && k.cropsX; row++ {
			line[row] = p.Copy(p.Const(p.lane, scalar.Value{}))
		}
		ifExists(1, col, func() {
			pointer := p.CopyWord(top)
			for row := range line {
				ifExists(0, row, func() {
					if x := p.read(nest.TransformX, vec.At(pointer, 0)); k.cropsX {
						p.Set(line[row], x)
					} else {
						line[row] = x
					}
				})
				p.AddWord(pointer, stride)
			}
		})
		p.AddWord(top, p.stride(nest.TransformX, 1))
		for row, value := range applyLine(p, &k.lines[0], line) {
			rows[row] = append(rows[row], value)
		}
	}
	return rows
}
