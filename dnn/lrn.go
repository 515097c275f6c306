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
}

// LRNArgs is the memory for one run of an [LRN].
type LRNArgs struct {
	_            growable
	X, Y, DX, DY tensor.Tensor
}

func (a *LRNArgs) bind() bindings {
	return bindings{tensors: tensorFields{{"X", &a.X}, {"Y", &a.Y}, {"DX", &a.DX}, {"DY", &a.DY}}}
}

// An LRN is a planned local response normalisation.
type LRN struct{ routines }

// NewLRN plans a local response normalisation.
func NewLRN(dev *hipgo.Device, d LRNDesc, opts ...tensile.Option) (*LRN, error) {
	p := &LRN{}
	return planned(p, p.plan(dev, opts, "lrn", &d))
}

// Forward computes Y from X, which it must not overlap.
func (p *LRN) Forward(h *tensile.Handle, args LRNArgs) error { return p.forward.run(h, args.bind()) }

// Backward computes DX from X and DY. DX may be either itself.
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

// overWindows adds a step that is given K + Alpha/n · Σ X² to the powers −1 and −Beta.
func (l *LRNDesc) overWindows(d *draft, x formula.Ref, write func(s *formula.Step, inverse, factor expr.Expr)) {
	t := l.X.DType().Compute()
	slides, weight := l.window()
	d.ReduceWindow(l.X.Shape(), l.X.Shape(), slides, false, func(s *formula.Step) {
		base := expr.Add(expr.Mul(s.Sum(square(s.Tap(x))), s.Scalar(t, weight)), s.Scalar(t, l.K))
		if l.Beta == 0.75 { // nearly every network's, and roots are much faster
			root := reciprocal(expr.Sqrt(expr.Sqrt(base)))
			write(s, square(square(root)), expr.Mul(square(root), root))
		} else {
			write(s, reciprocal(base), expr.Exp(expr.Mul(expr.Log(base), s.Scalar(t, -l.Beta))))
		}
	})
}

func (l *LRNDesc) forward(d *draft) {
	d.alike(l.X, l.Y)
	if l.X.Rank() < 2 || l.Spatial && checkImage("X", l.X) != nil {
		d.refuse("X", tensor.ErrShape, "it is %v, and must be [N, C, spatial…]: for Spatial, with 1 to 3 spatial axes", l.X)
	}
	if l.Size < 1 || l.Size >= maxWindow/2 {
		d.refuse("Size", ErrInvalid, "it is %d, and must be from 1 to 2^29", l.Size)
	}
	x, y := d.input("X", l.X), d.output("Y", l.Y)
	l.overWindows(d, x, func(s *formula.Step, _, factor expr.Expr) { s.Write(y, expr.Mul(s.Read(x), factor)) })
}

func (l *LRNDesc) backward(d *draft) {
	x, dy, dx := d.input("X", l.X), d.input("DY", l.Y), d.output("DX", l.X, "X", "DY")
	d.InSlabs(l.X, func() { l.gradient(d, x, dy, dx) })
}

// An element reaches its own output directly, and every output whose window holds it through the sum.
func (l *LRNDesc) gradient(d *draft, x, dy, dx formula.Ref) {
	t := l.X.DType().Compute()
	direct, throughSum := d.Temporary(orderedLike(l.X, t)), d.Temporary(orderedLike(l.X, t))
	l.overWindows(d, x, func(s *formula.Step, inverse, factor expr.Expr) {
		g := expr.Mul(s.ReadAs(t, dy), factor)
		s.Write(direct, g)
		s.Write(throughSum, expr.Mul(expr.Mul(g, s.Read(x)), inverse))
	})
	slides, weight := l.window()
	d.ReduceWindow(l.X.Shape(), l.X.Shape(), slides, true, func(s *formula.Step) {
		others := expr.Mul(s.Sum(s.Tap(throughSum)), s.Scalar(t, -2*weight*l.Beta))
		s.Write(dx, expr.Add(expr.Mul(others, s.Read(x)), s.Read(direct)))
	})
}

func (l *LRNDesc) line(backward bool) line {
	mode := "cross"
	if l.Spatial {
		mode = "within"
	}
	return newLine("lrn", l.X.DType()).image(l.X).with("-m", mode, "-N", l.Size, "-A", l.Alpha, "-B", l.Beta, "-K", l.K).direction(backward)
}
