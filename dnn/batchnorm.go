package dnn

import (
	"cmp"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// BatchNormDesc describes a normalisation whose statistics are taken over the batch:
//
//	Y = (X − mean) / √(variance + Epsilon) · Scale + Bias
//
// The variance is the mean square of X − mean, so a large mean does not cancel it.
type BatchNormDesc struct {
	_ growable
	// X and Y are [N, C, spatial…], with any strides.
	X, Y tensor.Layout
	// PerActivation gives each pixel of each channel its own statistics. Otherwise
	// a channel's pixels share them.
	PerActivation bool
	// Training takes the statistics from X. Otherwise they are the running ones.
	Training bool
	Epsilon  float64

	// Scale and Bias are optional. They and the layouts below are [C], or [C, spatial…] with
	// PerActivation. Axes of size 1 may be added. Half types lose precision: prefer float32.
	Scale, Bias tensor.Layout
	// RunningMean and RunningVariance are what inference reads. In training they are
	// optional, and move by the share Momentum of the way to the batch's mean and
	// unbiased variance.
	RunningMean, RunningVariance tensor.Layout
	Momentum                     float64
	// Mean and InvStdDev are optional outputs of training, as in a [LayerNormDesc].
	Mean, InvStdDev tensor.Layout
}

// BatchNormArgs is the memory for one run of a [BatchNorm].
type BatchNormArgs struct {
	_            growable
	X, Y, DX, DY tensor.Tensor
	// These are set where the description sets them.
	Scale, Bias, RunningMean, RunningVariance, Mean, InvStdDev, DScale, DBias tensor.Tensor
}

func (a *BatchNormArgs) bind() bindings {
	return bindings{tensors: tensorFields{
		{"X", &a.X}, {"Y", &a.Y}, {"Scale", &a.Scale}, {"Bias", &a.Bias}, {"Mean", &a.Mean}, {"InvStdDev", &a.InvStdDev},
		{"RunningMean", &a.RunningMean}, {"RunningVariance", &a.RunningVariance},
		{"DX", &a.DX}, {"DY", &a.DY}, {"DScale", &a.DScale}, {"DBias", &a.DBias},
	}}
}

// A BatchNorm is a planned batch normalisation.
type BatchNorm struct{ routines }

// NewBatchNorm plans a batch normalisation.
func NewBatchNorm(dev *hipgo.Device, d BatchNormDesc, opts ...tensile.Option) (*BatchNorm, error) {
	p := &BatchNorm{}
	return planned(p, p.plan(dev, opts, "batchnorm", &batchNorm{BatchNormDesc: d}))
}

// Forward computes Y from X, Scale and Bias. Training writes the statistics, and
// inference reads the running ones. Y may be X itself.
func (p *BatchNorm) Forward(h *tensile.Handle, args BatchNormArgs) error {
	return p.forward.run(h, args.bind())
}

// Backward computes DX, DScale and DBias from X, DY, Scale and the statistics that
// Forward used, which for inference are constants. DX may be X or DY itself.
func (p *BatchNorm) Backward(h *tensile.Handle, args BatchNormArgs) error {
	return p.backward.run(h, args.bind())
}

func (b *batchNorm) line(backward bool) line {
	l := newLine("bnorm", b.X.DType())
	if b.X.DType().Size() == 2 && cmp.Or(b.Scale.DType(), b.RunningMean.DType(), b.Mean.DType()) == tensor.Float32 {
		l += "fp32"
	}
	forward := 2
	if b.Training && backward {
		forward = 0
	} else if b.Training {
		forward = 1
	}
	l = l.image(b.X).with("-m", !b.PerActivation, "--forw", forward, "-b", backward)
	if b.after.function.Op != Identity || isSet(&b.after.residual) {
		l = b.after.function.flags(l, "--activ_mode", "--activ_").with("--residual", isSet(&b.after.residual))
	}
	return l.with("-s", isSet(&b.Mean), "-r", isSet(&b.RunningMean))
}
