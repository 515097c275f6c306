package cpu

import (
	"cmp"
	"math"
	"slices"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// A taps step computes a ReduceWindow with its results in registers. Its vectors lie along the
// outputs' memory, and generated code loops over the taps of the other paths.
//
// If the window slides along the vectors too, as on channels-first images, that path is called the
// line. Its taps are loads at other offsets, and masks hide the lanes that fall outside the image.
type taps struct {
	tiling
	form  *nest.ReduceWindow
	homes []home
	tasks int

	key     tapsKey
	codes   [2]*jit.Code // the second streams the outputs, if they are far
	views   [maxOperands]tapsView
	moving  []int   // the operands that the loops over taps move
	routes  []route // one for each of those loops
	line    *line
	scratch region
}

// A route is a path whose taps generated code loops over.
type route struct {
	path int
	// entries has, for each position of the output, how many taps lie inside the image,
	// and then each moving operand's offset at the first of them.
	entries []int
}

// tapStrides are what the number of a tap adds to the offsets of the operands, for each path.
type tapStrides [problem.MaxSpatial][maxOperands]int

// newTaps returns nil if f has no vector form.
func newTaps(m machine, f *nest.ReduceWindow, byTap *tapStrides) step {
	const few = 64
	axes := append([]nest.Axis{{Size: 1}}, f.Axes...)
	for _, p := range f.Paths {
		axes = append(axes, p.Out)
	}
	sortLikeOutput(axes)
	if s := tapsAlong(m, f, byTap, axes); s != nil || nest.Count(axes[len(axes)-2:]) > few {
		return s
	}
	return tapsAlong(m, f, byTap, append(axes, unitAxis(f.Outputs))) // one lane is better than a call for each tap
}

// tapsAlong is newTaps, with vectors along the last of the outputs' axes.
func tapsAlong(m machine, f *nest.ReduceWindow, byTap *tapStrides, axes []nest.Axis) step {
	s, most := &taps{form: f, homes: argumentHomes(len(f.Operands))}, 1.0
	for _, p := range f.Paths {
		most *= float64(max(min(p.Taps, p.Image.Size), 1))
	}
	rows, cols := &axes[len(axes)-2], &axes[len(axes)-1]
	const tapsPerCall = 1 << 20
	if most > tapsPerCall/tapsWidth || !s.describe(m, rows, cols, byTap) {
		return nil
	}
	limit, batch := min(blockElements, tapsPerCall/int(most)), tapsWidth*s.key.lanes
	colStep := evenStep(cols.Size, limit, batch)
	s.tiling = newTiling(axes, len(axes)-2, evenStep(rows.Size, limit/min(colStep, cols.Size), 1), len(axes)-1, colStep)
	s.key.cover(cols.Size)

	line := pathOf(f, cols)
	if line >= 0 && !f.Transposed && isPlain(&f.Paths[line]) {
		line = -1
	}
	for i := range f.Paths {
		if i == line {
			continue
		}
		if s.addRoute(i, &byTap[i]); i == pathOf(f, rows) {
			s.key.rowLoop = len(s.routes)
		}
	}
	s.key.loops = len(s.routes)
	if line >= 0 && !s.addLine(line, colStep) || !s.generate(m) {
		return nil
	}
	s.tasks = m.tasksFor(float64(nest.Count(axes))*(most*float64(len(f.Passes))+4)/float64(s.key.lanes), blocks(s.loops))
	return s
}

// isPlain reports whether all the lanes of a vector along p have the same taps, so that a route can take them.
func isPlain(p *nest.Path) bool {
	return p.Stride == 1 && p.Pad == 0 && p.Out.Size+(p.Taps-1)*p.Dilation <= p.Image.Size
}

// sortLikeOutput puts axes in the order of the first operand's memory.
func sortLikeOutput(axes []nest.Axis) {
	distance := func(a *nest.Axis) int {
		if a.Size == 1 {
			return math.MaxInt
		}
		return abs(a.Strides[0])
	}
	slices.SortStableFunc(axes, func(a, b nest.Axis) int { return cmp.Compare(distance(&b), distance(&a)) })
}

// pathOf returns which of f's paths an axis of its outputs is, or -1.
func pathOf(f *nest.ReduceWindow, axis *nest.Axis) int {
	return slices.Index(axis.Strides[len(f.Operands):][:len(f.Paths)], 1)
}

// unit returns by how much an operand's pointer moves for one element. A position's is its value.
func unit(op *nest.Operand) int {
	if op.Source == problem.Position {
		return 1
	}
	return op.DType.Size()
}

// describe fills in what the key says of the operands, and reports whether vectors can walk them all.
func (s *taps) describe(m machine, rows, cols *nest.Axis, byTap *tapStrides) bool {
	f, k := s.form, &s.key
	k.isa, k.outputs, k.count, k.line = m.isa, f.Outputs, len(f.Operands), noLine
	copy(k.passes[:], f.Passes)
	copy(k.values[:], f.Values)
	reads := formula{f.Passes, f.Values}.reads()
	for i := range f.Operands {
		op, col := &f.Operands[i], cols.Strides[i]
		if i >= f.Outputs && !reads[i-f.Outputs] {
			continue
		}
		if path := pathOf(f, cols); path >= 0 {
			col, k.operands[i].perTap = col+f.Paths[path].Image.Strides[i], byTap[path][i]
		}
		if !k.describe(i, op, col, f.AtTap>>i&1 != 0) {
			return false
		}
		if s.views[i].row = rows.Strides[i] * unit(op); k.operands[i].atTap {
			s.moving = append(s.moving, i)
		}
	}
	return k.findLanes()
}

// addRoute adds a loop over the taps of a path. Those that a position has are evenly spaced, even in a transposed window.
func (s *taps) addRoute(path int, byTap *[maxOperands]int) {
	f, p := s.form, &s.form.Paths[path]
	tapStep, imageStep := 1, p.Dilation
	if f.Transposed {
		tapStep = p.Stride / nest.GCD(p.Stride, p.Dilation)
		imageStep = -tapStep * p.Dilation / p.Stride
	}
	offset := func(operand, image, tap int) int {
		return (image*p.Image.Strides[operand] + tap*byTap[operand]) * unit(&f.Operands[operand])
	}
	for _, i := range s.moving {
		s.views[i].steps[len(s.routes)] = offset(i, imageStep, tapStep)
	}
	r := route{path, make([]int, 0, p.Out.Size*(1+len(s.moving)))}
	for position := range p.Out.Size {
		start := position*p.Stride - p.Pad
		tap, end := inside(start, p.Dilation, p.Taps, 0, p.Image.Size)
		image := start + tap*p.Dilation
		if f.Transposed {
			start = position + p.Pad
			tap, end = inside(-start, p.Dilation, p.Taps, 1-p.Image.Size*p.Stride, 1)
			for tap < end && (start-tap*p.Dilation)%p.Stride != 0 {
				tap++
			}
			image = (start - tap*p.Dilation) / p.Stride
		}
		r.entries = append(r.entries, ceilDiv(max(end-tap, 0), tapStep))
		for _, i := range s.moving {
			r.entries = append(r.entries, offset(i, image, tap))
		}
	}
	s.routes = append(s.routes, r)
}

// generate makes the code, and reports whether it could.
func (s *taps) generate(m machine) bool {
	k := &s.key
	// Taps that lie near each other make one stream, which the processor follows best by itself.
	jumps := slices.ContainsFunc(s.views[:k.count], func(v tapsView) bool {
		return slices.ContainsFunc(v.steps[:], func(step int) bool { return abs(step) > fetchDistance })
	})
	for i := k.outputs; i < k.count && jumps; i++ {
		if k.operands[i].isDense() && m.isFar(s.form.Operands, i) {
			k.operands[i].ahead = 2 * streamDistance
		}
	}
	if s.codes[0] = tapsCodeFor(k); s.codes[0] == nil {
		return false
	}
	streaming := *k
	for i := range k.outputs {
		streaming.operands[i].streams = m.isFar(s.form.Operands, i) && s.views[i].row%cacheLine == 0
	}
	if streaming != *k {
		s.codes[1] = tapsCodeFor(&streaming)
	}
	return true
}

func (s *taps) size() (tasks, scratch int) { return s.tasks, s.scratch.bytes }
