package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
)

// A transform works on one tile at a time, for a run of channels. Generated code
// keeps the tile in registers, if every operand is dense along the channels.
// Otherwise it goes through scratch space, a pass at a time.
type transform struct {
	form  *nest.Transform
	run   int // channels
	runs  int
	tasks int

	key  pixelsKey
	code pixelsCode

	load, store *block
	passes      [2]*block
	tiles       [3]int // in scratch space: before, between and after the passes
	scratch     region
}

// A tilePlace is one tile of every operand.
type tilePlace struct {
	// at is the first element, which may lie outside its operand.
	at       [maxOperands]cursor
	x, y     [2]interval // the elements that exist, along each side
	channels int
}

func newTransform(m machine, f *nest.Transform) step {
	const stagedRun = 64
	t, down, across := &transform{form: f}, &f.Sides[0], &f.Sides[1]
	cycles := float64(down.In*across.In + 2*down.Out*across.Out)
	if t.generate(m) {
		t.run, cycles = evenStep(f.Channels.Size, longestRun, t.key.lanes()), 2*cycles/float64(t.key.lanes())
	} else {
		t.run = min(f.Channels.Size, stagedRun)
		t.stage(m)
	}
	t.runs = ceilDiv(f.Channels.Size, t.run)
	t.tasks = m.tasksFor(float64(t.pieces())*float64(t.run)*cycles, t.pieces())
	return t
}

func (t *transform) pieces() int {
	return t.form.Batch.Size * t.form.Sides[0].Tiles.Size * t.form.Sides[1].Tiles.Size * t.runs
}

func (t *transform) size() (tasks, scratch int) { return t.tasks, t.scratch.bytes }

func (t *transform) do(c *call, task int, scratch unsafe.Pointer) {
	var place tilePlace
	var args transformArgs
	for piece, end := share(t.pieces(), t.tasks, task); piece < end; piece++ {
		if t.locate(c, piece, &place); t.load == nil {
			t.inRegisters(&place, &args)
		} else {
			t.inScratch(&place, scratch)
		}
	}
}

func (t *transform) locate(c *call, piece int, p *tilePlace) {
	f := t.form
	var tile [2]int
	rest, channel := piece/t.runs, piece%t.runs*t.run
	rest, tile[1] = rest/f.Sides[1].Tiles.Size, rest%f.Sides[1].Tiles.Size
	rest, tile[0] = rest/f.Sides[0].Tiles.Size, rest%f.Sides[0].Tiles.Size
	for i := range f.Operands {
		offset := tile[0]*f.Sides[0].Tiles.Strides[i] + tile[1]*f.Sides[1].Tiles.Strides[i]
		p.at[i] = cursor{c.origins[i], offset + rest*f.Batch.Strides[i] + channel*f.Channels.Strides[i]}
	}
	for i := range f.Sides {
		s := &f.Sides[i]
		p.at[nest.TransformX].offset -= s.X.Pad * s.Elements.Strides[nest.TransformX]
		p.x[i].first, p.x[i].end = inside(tile[i]*s.X.Step-s.X.Pad, 1, s.In, 0, s.X.Size)
		p.y[i].first, p.y[i].end = inside(tile[i]*s.Y.Step, 1, s.Out, 0, s.Y.Size)
	}
	p.channels = min(f.Channels.Size-channel, t.run)
}

// stage plans the blocks. Tiles in scratch space are dense, with room for the longest sides.
func (t *transform) stage(m machine) {
	f := t.form
	sum := f.Operands[nest.TransformX].DType.Compute()
	ports, row := portsOf(f.Operands, &f.Sides[1].Elements, &f.Channels), port{dtype: sum, row: t.run, col: 1}
	if f.Channels.Size == 1 {
		ports[nest.TransformY].col = 1
	}
	t.load = newCopy(m, row, ports[nest.TransformX], t.run)
	value := resultsAsInputs(f.Value, len(ports)-f.FirstInput)
	t.store = newBlock(m, slices.Concat(ports[:1], ports[f.FirstInput:], []port{row}), formula{values: []scalar.Expr{value}}, t.run)
	for i := range f.Sides {
		var values []scalar.Expr
		for _, value := range f.Sides[i].Values[:f.Sides[i].Out] {
			values = append(values, resultsAsInputs(value, 0))
		}
		lines := port{dtype: sum, row: t.element(i, 1-i), col: 1}
		t.passes[i] = newBlock(m, slices.Repeat([]port{lines}, len(values)+f.Sides[i].In), formula{values: values}, t.run)
	}
	t.scratch.take(max(t.load.scratch.bytes, t.store.scratch.bytes, t.passes[0].scratch.bytes, t.passes[1].scratch.bytes))
	for i := range t.tiles {
		t.tiles[i] = t.scratch.take(t.element(problem.MaxTileSide, 0) * sum.Size())
	}
}

// element returns the offset of an element of a tile in scratch space.
func (t *transform) element(row, col int) int { return (row*problem.MaxTileSide + col) * t.run }

func (t *transform) inScratch(p *tilePlace, scratch unsafe.Pointer) {
	var storage [maxOperands]cursor
	f, down, across := t.form, &t.form.Sides[0], &t.form.Sides[1]
	staged := func(tile, row, col int) cursor {
		return cursor{unsafe.Add(scratch, t.tiles[tile]), t.element(row, col)}
	}
	operand := func(i, row, col int) cursor {
		return cursor{p.at[i].origin, p.at[i].offset + row*down.Elements.Strides[i] + col*across.Elements.Strides[i]}
	}
	if p.x[0].len() < down.In || p.x[1].len() < across.In {
		clear(bytesAt(staged(0, 0, 0).origin, t.tiles[1]-t.tiles[0]))
	}
	for row := p.x[0].first; row < p.x[0].end && p.x[1].len() > 0; row++ {
		at := append(storage[:0], staged(0, row, p.x[1].first), operand(nest.TransformX, row, p.x[1].first))
		t.load.run(at, p.x[1].len(), p.channels, scratch)
	}
	for i, lines := range [2]int{across.In, down.Out} {
		at := storage[:0]
		for e := range f.Sides[i].Out {
			at = append(at, staged(i+1, e*(1-i), e*i))
		}
		for e := range f.Sides[i].In {
			at = append(at, staged(i, e*(1-i), e*i))
		}
		t.passes[i].run(at, lines, p.channels, scratch)
	}
	for row := range p.y[0].end {
		at := append(storage[:0], operand(nest.TransformY, row, 0))
		for i := f.FirstInput; i < len(f.Operands); i++ {
			at = append(at, operand(i, row, 0))
		}
		t.store.run(append(at, staged(2, row, 0)), p.y[1].end, p.channels, scratch)
	}
}
