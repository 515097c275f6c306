package cpu

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
)

// A reduceWindow takes any strides and types. It cuts the output into pieces whose results stay in L1. Each pass adds
// one tap at a time to a piece, and then the outputs are computed.
//
// In a transposed window, positions that lie a stride apart have the same taps. So a
// piece keeps to one such phase, and then walks the image in steps of one.
type reduceWindow struct {
	tiling
	form  *nest.ReduceWindow
	homes []home
	tasks int

	along       [problem.MaxSpatial]int // the edge of a piece that each path runs along, if any
	gap, step   [problem.MaxSpatial]int // between a piece's neighbours: in the output, and in the image
	ports       []port                  // the operands', then each pass's results'
	starts      []*block
	taps        []*block
	finish      *block
	resultsFrom []int // in scratch space
	scratch     region
}

func newReduceWindow(m machine, f *nest.ReduceWindow) step {
	if s := newTaps(m, f, &tapStrides{}); s != nil {
		return s
	}
	s := &reduceWindow{form: f, homes: argumentHomes(len(f.Operands))}
	axes, rows, cols := s.loopNest()
	limit := m.l1 / 16
	colStep := evenStep(axes[cols].Size, limit/min(axes[rows].Size, 4), 16)
	width := min(colStep, axes[cols].Size)
	rowStep := evenStep(axes[rows].Size, limit/width, 1)
	s.tiling = newTiling(axes, rows, rowStep, cols, colStep)

	s.ports = portsOf(f.Operands, s.edge(axes[rows], cutsRows), s.edge(axes[cols], cutsCols))
	for i := range f.Outputs {
		s.ports[i].col = cmp.Or(s.ports[i].col, 1) // one column is not one element for each row
	}
	for _, p := range f.Passes {
		s.ports = append(s.ports, port{dtype: p.Value.Type(), row: width, col: 1})
	}
	cycles := s.generate(m, width)
	for _, p := range f.Passes {
		s.resultsFrom = append(s.resultsFrom, s.scratch.take(rowStep*width*p.Value.Type().Size()))
	}
	s.tasks = m.tasksFor(float64(nest.Count(axes))*cycles, blocks(s.loops))
	return s
}

// loopNest returns the output's axes in the order of its memory, and those that a piece covers.
func (s *reduceWindow) loopNest() (axes []nest.Axis, rows, cols int) {
	var phases []nest.Axis
	axes = append([]nest.Axis{{Size: 1}}, s.form.Axes...)
	for i, p := range s.form.Paths {
		if s.gap[i], s.step[i] = 1, p.Stride; s.form.Transposed {
			s.gap[i], s.step[i] = p.Stride, 1
		}
		phases = append(phases, nest.Axis{Size: min(s.gap[i], p.Out.Size), Strides: p.Out.Strides})
		p.Out.Size = ceilDiv(p.Out.Size, s.gap[i])
		for j := range p.Out.Strides {
			p.Out.Strides[j] *= s.gap[i]
		}
		axes = append(axes, p.Out)
	}
	sortLikeOutput(axes)
	const fewLanes = 4
	if rows, cols = len(axes)-2, len(axes)-1; axes[cols].Size < fewLanes && axes[rows].Size > 2*fewLanes {
		rows, cols = cols, rows
	}
	return append(axes, phases...), rows, cols
}

// edge notes which path, if any, an edge of the pieces runs along, and adds its strides in the image.
func (s *reduceWindow) edge(axis nest.Axis, which int) *nest.Axis {
	for i, p := range s.form.Paths {
		if axis.Strides[len(s.form.Operands)+i] != 0 {
			s.along[i] = which
			for j, stride := range p.Image.Strides {
				axis.Strides[j] += stride * s.step[i]
			}
		}
	}
	return &axis
}

// generate plans the blocks, and returns about how many cycles an element takes.
func (s *reduceWindow) generate(m machine, width int) (cycles float64) {
	f, taps := s.form, 1.0
	for i, p := range f.Paths {
		taps *= float64(min(ceilDiv(p.Taps, s.gap[i]), p.Image.Size))
	}
	inputs, scratch := len(f.Operands)-f.Outputs, 0
	plan := func(ports []port, values ...scalar.Expr) *block {
		for i := range values {
			values[i] = resultsAsInputs(values[i], inputs)
		}
		b := newBlock(m, slices.Clone(ports), formula{values: values}, width)
		scratch = max(scratch, b.scratch.bytes)
		return b
	}
	for i, p := range f.Passes {
		results, sofar := s.ports[len(f.Operands)+i:][:1], scalar.Leaf(scalar.OpResult, i, p.Value.Type())
		s.starts = append(s.starts, plan(results, p.Identity))
		s.taps = append(s.taps, plan(slices.Concat(results, s.ports[f.Outputs:]), scalar.Apply(p.Op, sofar, p.Value)))
		cycles += taps * s.taps[i].cycles
	}
	s.finish = plan(s.ports, slices.Clone(f.Values)...)
	s.finish.passCachesBy(f.Operands, width)
	s.scratch.take(scratch)
	return cycles + s.finish.cycles
}

func (s *reduceWindow) size() (tasks, scratch int) { return s.tasks, s.scratch.bytes }

// A reduceWindowPiece is the part of a piece that some taps reach.
type reduceWindowPiece struct {
	positions [problem.MaxSpatial]int // in the output, of the piece's first element
	images    [problem.MaxSpatial]int // in the image, likewise
	edges     [cutsCols + 1]interval  // of the piece; the first stands for paths that it has one position of
}

func (s *reduceWindow) do(c *call, task int, scratch unsafe.Pointer) {
	var storage [maxOperands]cursor
	f, operands := s.form, len(s.homes)
	c.cursors(s.homes, &storage)
	at := storage[:len(s.ports)]
	for block, end := share(blocks(s.loops), s.tasks, task); block < end; block++ {
		rows, cols := s.locate(block, storage[:operands+len(f.Paths)])
		p := reduceWindowPiece{edges: [...]interval{{0, 1}, {0, rows}, {0, cols}}}
		isEmpty := false
		for i := range f.Paths { // the last phases are one position short
			p.positions[i] = storage[operands+i].offset
			edge := &p.edges[s.along[i]]
			_, edge.end = inside(p.positions[i], s.gap[i], edge.end, 0, f.Paths[i].Out.Size)
			isEmpty = isEmpty || edge.end == 0
		}
		if isEmpty {
			continue
		}
		rows, cols = p.edges[cutsRows].end, p.edges[cutsCols].end
		for pass, from := range s.resultsFrom {
			at[operands+pass] = cursor{origin: unsafe.Add(scratch, from)}
			s.starts[pass].run(at[operands+pass:], rows, cols, scratch)
			s.addTaps(pass, 0, p, at, scratch)
		}
		s.finish.run(at, rows, cols, scratch)
	}
}

// addTaps adds the taps of the given path, and of those after it, that lie inside the image.
func (s *reduceWindow) addTaps(pass, path int, p reduceWindowPiece, at []cursor, scratch unsafe.Pointer) {
	if path == len(s.form.Paths) {
		s.addTap(pass, &p, at, scratch)
		return
	}
	w, edge := &s.form.Paths[path], &p.edges[s.along[path]]
	count, reach := edge.end, (edge.end-1)*s.step[path]
	start, perTap, scale := p.positions[path]*w.Stride-w.Pad, w.Dilation, 1
	tap, end := inside(start, w.Dilation, w.Taps, -reach, w.Image.Size)
	if s.form.Transposed {
		start, perTap, scale = p.positions[path]+w.Pad, -w.Dilation, w.Stride
		tap, end = inside(-start, w.Dilation, w.Taps, 1-w.Image.Size*scale, reach*scale+1)
	}
	for ; tap < end; tap++ {
		if scaled := start + tap*perTap; scaled%scale == 0 {
			p.images[path] = scaled / scale
			if edge.first, edge.end = inside(p.images[path], s.step[path], count, 0, w.Image.Size); edge.len() > 0 {
				s.addTaps(pass, path+1, p, at, scratch)
			}
		}
	}
}

func (s *reduceWindow) addTap(pass int, p *reduceWindowPiece, at []cursor, scratch unsafe.Pointer) {
	var storage [maxOperands]cursor
	f, rows, cols := s.form, p.edges[cutsRows], p.edges[cutsCols]
	moved := storage[:1+copy(storage[1:], at[f.Outputs:])]
	for i := f.Outputs; i < len(at); i++ {
		offset := rows.first*s.ports[i].row + cols.first*s.ports[i].col
		for path := range f.Paths {
			offset += p.images[path] * f.Paths[path].Image.Strides[i]
		}
		moved[1+i-f.Outputs].offset += offset
	}
	moved[0] = moved[1+len(f.Operands)-f.Outputs+pass]
	s.taps[pass].run(moved, rows.len(), cols.len(), scratch)
}
