package dnn

import (
	"cmp"
	"sync"

	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A fusedConv is a convolution whose epilogue is the rest of a chain. With a batchnorm,
// a small kernel first folds that and the bias into a factor and a shift for each channel.
type fusedConv struct {
	desc    ConvDesc
	bias    tensor.Layout
	norm    *BatchNormDesc
	after   tail
	compute tensor.DType
	folded  tensor.Layout // of the factor, and of the shift
	conv    *Conv
}

func newFusedConv(d FusionDesc) *fusedConv {
	f := &fusedConv{desc: *d.Conv, bias: d.ConvBias, after: tail{d.Residual, d.Activation}, compute: tensor.Float32}
	f.desc.X, f.desc.Y = d.X, d.Y
	if d.X.DType() == tensor.Float64 {
		f.compute = tensor.Float64
	}
	if d.BatchNorm != nil {
		norm := *d.BatchNorm
		norm.X, norm.Y, f.norm = d.Y, d.Y, &norm
	}
	return f
}

func (f *fusedConv) perChannel() []int {
	return append([]int{f.desc.Y.Dim(1)}, ones(f.desc.Y.Rank()-2)...)
}

// forward checks the arguments of the whole chain, and folds the batchnorm.
func (f *fusedConv) forward(d *draft) {
	if err := checkImage("Y", f.desc.Y); err != nil {
		d.Fail("Conv", err)
		return
	}
	d.input("X", f.desc.X)
	d.input("Residual", f.after.residual)
	d.output("Y", f.desc.Y, "Residual")
	bias := d.viewed(d.input("ConvBias", f.bias), f.perChannel()...)
	if f.norm == nil {
		return
	}
	if f.norm.check(d); d.Failed() {
		return
	}
	t, n := f.compute, f.norm.normalisation(d)
	n.bias, f.folded = f.norm.perMean(d, d.input("Bias", f.norm.Bias)), tensor.Dense(t, formula.Collapsed(n.shape, n.axes)...)
	factor, shift, running := d.output("the factor", f.folded), d.output("the shift", f.folded), f.norm.running(d, n)
	d.Map(f.folded.Shape(), func(s *formula.Step) {
		scale := n.scaled(s, running(s, t))
		s.Write(factor, scale)
		s.Write(shift, n.shifted(s, n.standardised(s.ReadOr(t, bias, 0), s.ReadAs(t, n.mean), scale)))
	})
}

func (f *fusedConv) backward(d *draft) {
	d.refuse("Conv", ErrNotFusable, "its gradients need the activation's in memory; call each primitive's own Backward")
}

func (f *fusedConv) plan(dev *hipgo.Device, opts []tensile.Option) (err error) {
	var e problem.Epilogue
	read := func(l tensor.Layout) expr.Expr {
		e.Inputs = append(e.Inputs, problem.Input{Layout: l})
		return expr.Cast(expr.Arg(len(e.Inputs)-1, l.DType()), f.compute)
	}
	y := expr.Cast(expr.Result(0, f.desc.X.DType()), f.compute)
	if f.norm != nil {
		y = expr.Add(expr.Mul(y, read(f.folded)), read(f.folded))
	} else if isSet(&f.bias) {
		y = expr.Add(y, read(f.bias.Reshape(f.perChannel()...)))
	}
	if isSet(&f.after.residual) {
		y = expr.Add(y, read(f.after.residual))
	}
	e.Value, _ = f.after.function.at(y, func(c float64) expr.Expr { return expr.Float(f.compute, c) })
	f.desc.Epilogue = e
	f.conv, err = NewConv(dev, f.desc, opts...)
	return err
}

// epilogueLists keep a run from allocating: a list in a ConvArgs cannot lie on the stack.
var epilogueLists = sync.Pool{New: func() any { return new([3]tensile.Arg) }}

func (f *fusedConv) run(h *tensile.Handle, fold *routine, a *FusionArgs) error {
	scope := h.Enter()
	defer scope.Exit()
	list := epilogueLists.Get().(*[3]tensile.Arg)
	defer epilogueLists.Put(list)
	defer clear(list[:])
	epilogue := list[:0]
	if bytes := f.folded.Extent(); f.norm != nil {
		first, firstErr := scope.Workspace(bytes)
		second, secondErr := scope.Workspace(bytes)
		if err := cmp.Or(firstErr, secondErr); err != nil {
			return named("fusion", err)
		}
		a.factor, a.shift = tensor.View(first, f.folded), tensor.View(second, f.folded)
		epilogue = append(epilogue, tensile.Memory(first), tensile.Memory(second))
	} else if isSet(&f.bias) {
		epilogue = append(epilogue, tensile.Memory(a.ConvBias.Span()))
	}
	if isSet(&f.after.residual) {
		epilogue = append(epilogue, tensile.Memory(a.Residual.Span()))
	}
	return fold.runThen(scope.Handle(), a.bind(), func() error {
		return f.conv.Forward(scope.Handle(), ConvArgs{X: a.X, W: a.W, PackedW: a.PackedW, Y: a.Y, Epilogue: epilogue})
	})
}

func (f *fusedConv) line(bool) line {
	if f.desc.Transposed { // which CBAInfer lacks
		return f.conv.line()
	}
	// The verb's modes: with a batchnorm 0 and 1, and without one 4 and 5; the first of each has a bias.
	mode := 1
	if f.norm == nil {
		mode = 5
	}
	if isSet(&f.bias) {
		mode--
	}
	l := newLine("CBAInfer", f.desc.X.DType()).image(f.desc.X).with("-k", f.desc.Y.Dim(1), "-g", max(f.desc.Groups, 1))
	l = l.window("--fil", "--conv_stride", f.conv.geometry.Slides()).with("-F", mode, "-M", f.norm == nil || !f.norm.PerActivation)
	return f.after.function.flags(l, "-m", "--").with("--residual", isSet(&f.after.residual))
}
