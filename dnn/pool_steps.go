package dnn

import (
	"slices"

	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// pooling is a checked PoolDesc. A global one has no slides.
type pooling struct {
	PoolDesc
	slides []problem.Slide
}

func (p *pooling) allSlides() []problem.Slide {
	return slices.Concat([]problem.Slide{{}, {}}, p.slides)
}

// overWindows adds a step whose passes run over each window. A global window is a
// reduction, which can share one image among threads.
func (p *pooling) overWindows(d *draft, write func(*formula.Step)) {
	if p.Global {
		d.Reduce(p.X.Shape(), formula.Axes(2, p.X.Rank()), write)
	} else {
		d.ReduceWindow(p.Y.Shape(), p.X.Shape(), p.allSlides(), false, write)
	}
}

// sendBack adds a step that sums a share, for each element of dx, over the windows that cover it.
func (p *pooling) sendBack(d *draft, dx formula.Ref, share func(*formula.Step) expr.Expr) {
	if p.Global {
		d.Map(p.X.Shape(), func(s *formula.Step) { s.Write(dx, share(s)) })
	} else {
		d.ReduceWindow(p.X.Shape(), p.Y.Shape(), p.allSlides(), true, func(s *formula.Step) { s.Write(dx, s.Sum(share(s))) })
	}
}

func (p *pooling) forward(d *draft) {
	x, y, indices := d.input("X", p.X), d.output("Y", p.Y), d.output("Indices", p.Indices)
	epilogue := d.epilogue(p.Epilogue)
	if indices.IsSet() {
		p.checkIndices(d)
	} else if !p.Global {
		d.Problem(p.window(), append([]formula.Ref{y, x}, epilogue.Inputs...)...)
		return
	}
	p.overWindows(d, func(s *formula.Step) {
		in := s.Tap(x)
		if p.Op != MaxPool {
			s.Write(y, s.Apply(epilogue, average(s, in)))
			return
		}
		largest := s.Combine(problem.Max, in)
		s.Write(y, s.Apply(epilogue, largest))
		if indices.IsSet() {
			s.Write(indices, p.find(s, isChosen(in, largest), p.Numbering))
		}
	})
}

func (p *pooling) window() problem.Window {
	channelsLast := append([]int{0, 2, 3, 4}[:1+len(p.slides)], 1)
	e := problem.Epilogue{Value: p.Epilogue.Value}
	for _, in := range p.Epilogue.Inputs {
		in.Layout = in.Layout.Broadcast(p.Y.Shape()...).Permute(channelsLast...)
		e.Inputs = append(e.Inputs, in)
	}
	return problem.Window{
		Y: p.Y.Permute(channelsLast...), X: p.X.Permute(channelsLast...),
		Slides: p.slides, Op: windowOps[p.Op], Epilogue: e,
	}
}

// pixels returns how many elements one channel of one image has.
func (p *pooling) pixels() int { return tensor.Dense(tensor.Bool, p.X.Shape()[2:]...).Len() }

func (p *pooling) checkIndices(d *draft) {
	counted := p.X.Len()
	if p.Numbering == WithinChannel {
		counted = p.pixels()
	}
	if p.Op != MaxPool {
		d.refuse("Indices", ErrInvalid, "only max pooling has them")
	}
	d.indices(p.Indices, p.Y.Shape(), counted)
}

// numbers returns the number of each element of X, as integers of type t.
func (p *pooling) numbers(t tensor.DType, n PoolNumbering) tensor.Layout {
	shape := p.X.Shape()
	if n == WithinChannel {
		return tensor.Dense(t, shape[2:]...)
	}
	order := formula.Axes(0, len(shape))
	if n == WithinTensorColumnMajor {
		slices.Reverse(order[2:])
		slices.Reverse(shape[2:])
	}
	return tensor.Dense(t, shape...).Permute(order...)
}

// find returns the number of the first tap that is chosen.
func (p *pooling) find(s *formula.Step, chosen expr.Expr, n PoolNumbering) expr.Expr {
	t := counterFor(p.pixels())
	pixel := s.Tap(formula.Positions(p.numbers(t, WithinChannel)))
	first := firstWhere(s, chosen, pixel)
	if n == WithinChannel {
		return first
	}
	if n == WithinTensorColumnMajor {
		renumbered := tensor.Strided(t, p.X.Shape()[2:], p.numbers(t, n).Strides()[2:])
		first = firstWhere(s, expr.Equal(pixel, first), s.Tap(formula.Positions(renumbered)))
	}
	t = p.Indices.DType()
	channel := tensor.Strided(t, formula.Collapsed(p.X.Shape(), formula.Axes(2, p.X.Rank())), p.numbers(t, n).Strides())
	first = expr.Cast(first, t)
	return expr.Select(expr.Less(first, like(first, 0)), first, expr.Add(first, s.Read(formula.Positions(channel))))
}

func (p *pooling) backward(d *draft) {
	d.unfused(p.Epilogue)
	d.floats("X", p.X)
	t, dy, dx := d.floats("Y", p.Y), d.input("DY", p.Y), d.output("DX", p.X)
	if p.Op != MaxPool {
		weights := p.weights(d, t)
		p.sendBack(d, dx, func(s *formula.Step) expr.Expr { return expr.Mul(s.Tap(dy), expr.Cast(s.Tap(weights), t)) })
		return
	}
	indices, numbering := d.input("Indices", p.Indices), p.Numbering
	if !indices.IsSet() {
		x := d.input("X", p.X)
		indices, numbering = d.Temporary(orderedLike(p.Y, counterFor(p.pixels()))), WithinChannel
		p.overWindows(d, func(s *formula.Step) {
			in := s.Tap(x)
			s.Write(indices, p.find(s, isChosen(in, s.Combine(problem.Max, in)), numbering))
		})
	}
	p.sendBack(d, dx, func(s *formula.Step) expr.Expr {
		own := s.Read(formula.Positions(p.numbers(indices.Layout.DType(), numbering)))
		return orZero(expr.Equal(s.Tap(indices), own), s.Tap(dy))
	})
}

// weights returns, for each position of the window, one over the number of taps that it averages.
func (p *pooling) weights(d *draft, t tensor.DType) formula.Ref {
	image, positions, slides := p.X.Shape()[2:], p.Y.Shape()[2:], slices.Clone(p.slides)
	taps, areAlike := 1.0, true
	if p.Global {
		taps = float64(p.pixels())
	}
	for i := range slides {
		s := &slides[i]
		if p.Op == AveragePoolWithPadding {
			image[i], s.Pad = s.Pad+image[i]+s.PadAfter, 0
		}
		taps, areAlike = taps*float64(s.Taps), areAlike && s.Pad == 0 && (positions[i]-1)*s.Stride+(s.Taps-1)*s.Dilation < image[i]
	}
	if areAlike {
		return formula.Constant(t, tensile.Value(1/taps))
	}
	weights := d.Temporary(tensor.Dense(t, positions...))
	d.ReduceWindow(positions, image, slides, false, func(s *formula.Step) { s.Write(weights, reciprocal(s.Sum(expr.Float(t, 1)))) })
	return weights
}

func (p *pooling) line(backward bool) line {
	slides := p.slides
	for axis := 2; p.Global && axis < p.X.Rank(); axis++ {
		slides = append(slides, problem.Slide{Taps: p.X.Dim(axis), Stride: 1, Dilation: 1})
	}
	l := newLine("pool", p.X.DType()).image(p.X).window("--win", "--pool_stride", slides)
	if p.Ceil && !p.Global {
		l = l.with("--ceil", 1)
	}
	return l.with("-m", [...]string{"max", "avg", "avg_in"}[p.Op], "--indices", isSet(&p.Indices)).direction(backward)
}
