package dnn

import (
	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// LRNDesc describes local response normalisation:
//
//	Y = X / (K + Alpha/n · Σ X²)^Beta
//
// The sum is over a window of n taps, with zeros outside the image. The window
// starts ⌊(Size − 1)/2⌋ before its element, as in ONNX.
type LRNDesc struct {
	_ growable
	// X and Y are [N, C, spatial…], with any strides.
	X, Y tensor.Layout
	// Size is the window's length: across the channels or, with Spatial, along each
	// spatial axis within one channel.
	Size           int
	Spatial        bool
	Alpha, Beta, K float64
	// Saved is an optional output, with X's shape and compute type, whose values mean
	// something only to Backward. Without it, Backward works them out again.
	Saved tensor.Layout
}

// LRNArgs is the memory for one run of an [LRN].
type LRNArgs struct {
	_                   growable
	X, Y, Saved, DX, DY tensor.Tensor
}

func (a *LRNArgs) bind() bindings {
	return bindings{tensors: tensorFields{{"X", &a.X}, {"Y", &a.Y}, {"Saved", &a.Saved}, {"DX", &a.DX}, {"DY", &a.DY}}}
}

// An LRN is a planned local response normalisation.
type LRN struct{ routines }

// NewLRN plans a local response normalisation.
func NewLRN(dev *hipgo.Device, d LRNDesc, opts ...tensile.Option) (*LRN, error) {
	p := &LRN{}
	return planned(p, p.plan(dev, opts, "lrn", &d))
}

// Forward computes Y, and any Saved, from X, which they must not overlap.
func (p *LRN) Forward(h *tensile.Handle, args LRNArgs) error { return p.forward.run(h, args.bind()) }

// Backward computes DX from X, DY and any Saved, which it must not overlap.
func (p *LRN) Backward(h *tensile.Handle, args LRNArgs) error { return p.backward.run(h, args.bind()) }

// window returns a slide for each axis, and Alpha/n.
func (l *LRNDesc) window() (slides []problem.Slide, weight float64) {
	slides, weight = make([]problem.Slide, l.X.Rank()), l.Alpha
	for axis := 1; axis < len(slides); axis++ {
		if l.Spatial == (axis > 1) {
			slides[axis], weight = problem.Slide{Taps: l.Size, Pad: (l.Size - 1) / 2}, weight/float64(l.Size)
		}
	}
	return slides, weight
}

// hasRoots reports whether Beta is nearly every network's, for which roots are much faster than
// logarithms. What is saved of the base, K + Alpha/n · Σ X², is then its power −¼, and otherwise its logarithm.
func (l *LRNDesc) hasRoots() bool { return l.Beta == 0.75 }

// overWindows adds a step that is given what is saved.
func (l *LRNDesc) overWindows(d *draft, x formula.Ref, write func(s *formula.Step, saved expr.Expr)) {
	t := l.X.DType().Compute()
	slides, weight := l.window()
	d.ReduceWindow(l.X.Shape(), l.X.Shape(), slides, false, func(s *formula.Step) {
		base := expr.Add(expr.Mul(s.Sum(square(s.Tap(x))), s.Scalar(t, weight)), s.Scalar(t, l.K))
		if l.hasRoots() {
			write(s, reciprocal(expr.Sqrt(expr.Sqrt(base))))
		} else {
			write(s, expr.Log(base))
		}
	})
}

// divided returns x over the base to the power Beta or, if steeper, Beta + 1.
func (l *LRNDesc) divided(s *formula.Step, x, saved expr.Expr, steeper bool) expr.Expr {
	power := l.Beta
	if steeper {
		power++
	}
	if !l.hasRoots() {
		return expr.Mul(x, expr.Exp(expr.Mul(saved, s.Scalar(x.Type(), -power))))
	}
	if steeper {
		x = expr.Mul(x, square(square(saved)))
	}
	return expr.Mul(x, expr.Mul(square(saved), saved))
}

func (l *LRNDesc) forward(d *draft) {
	t := d.alike(l.X, l.Y)
	if l.X.Rank() < 2 || l.Spatial && checkImage("X", l.X) != nil {
		d.refuse("X", tensor.ErrShape, "it is %v, and must be [N, C, spatial…]: for Spatial, with 1 to 3 spatial axes", l.X)
	}
	if l.Size < 1 || l.Size >= maxWindow/2 {
		d.refuse("Size", ErrInvalid, "it is %d, and must be from 1 to 2^29", l.Size)
	}
	if isSet(&l.Saved) {
		if d.shaped("Saved", l.Saved, l.X.Shape()); l.Saved.DType() != t {
			d.refuse("Saved", tensor.ErrDType, "it is %v, and must be %v", l.Saved, t)
		}
	}
	x, y, out := d.input("X", l.X), d.output("Y", l.Y), d.output("Saved", l.Saved)
	l.overWindows(d, x, func(s *formula.Step, saved expr.Expr) {
		s.Write(y, l.divided(s, s.Read(x), saved, false))
		s.Write(out, saved)
	})
}

func (l *LRNDesc) backward(d *draft) {
	x, dy, saved, dx := d.input("X", l.X), d.input("DY", l.Y), d.input("Saved", l.Saved), d.output("DX", l.X)
	t := l.X.DType().Compute()
	// An element reaches its own output directly, and every output whose window holds it through the sum.
	direct := func(s *formula.Step, saved expr.Expr) expr.Expr { return l.divided(s, s.ReadAs(t, dy), saved, false) }
	through := func(s *formula.Step, read func(formula.Ref) expr.Expr, saved expr.Expr) expr.Expr {
		return l.divided(s, expr.Mul(expr.Cast(read(dy), t), read(x)), saved, true)
	}
	keepsTerms := !saved.IsSet() && !d.Target().IsGPU() // a cache holds them, and then no tap computes
	d.InSlabs(l.X, func() {
		var terms formula.Ref
		if keepsTerms {
			terms = d.Temporary(orderedLike(l.X, t))
		}
		if !saved.IsSet() {
			saved = d.Temporary(orderedLike(l.X, t))
			l.overWindows(d, x, func(s *formula.Step, value expr.Expr) {
				if s.Write(saved, value); keepsTerms {
					s.Write(terms, through(s, s.Read, value))
				}
			})
		}
		slides, weight := l.window()
		d.ReduceWindow(l.X.Shape(), l.X.Shape(), slides, true, func(s *formula.Step) {
			var term expr.Expr
			if keepsTerms {
				term = s.Tap(terms)
			} else {
				term = through(s, s.Tap, s.Tap(saved))
			}
			others := expr.Mul(expr.Mul(s.Sum(term), s.Scalar(t, -2*weight*l.Beta)), s.Read(x))
			s.Write(dx, expr.Add(others, direct(s, s.Read(saved))))
		})
	})
}

func (l *LRNDesc) line(backward bool) line {
	mode := "cross"
	if l.Spatial {
		mode = "within"
	}
	return newLine("lrn", l.X.DType()).image(l.X).with("-m", mode, "-N", l.Size, "-A", l.Alpha, "-B", l.Beta, "-K", l.K).direction(backward)
}
