package dnnverb

import (
	"strings"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile/tensor"
)

var fusionVerb = verb{
	name:     "CBAInfer",
	short:    "Convolution, bias, batchnorm and activation, fused",
	example:  "shale dnn CBAInfer -n 4 -c 64 -H 56 -W 56 -k 64 -y 3 -x 3 -p 1 -q 1 -F 0 -M 1 -t 1",
	suffixes: floatSuffixes,
	define:   defineFusion,
}

// fusionModes spell out a chain: convolution, bias, normalisation, activation.
var fusionModes = map[string]string{"0": "cbna", "1": "cna", "2": "na", "3": "cn", "4": "cba", "5": "ca", "6": "cb"}

func defineFusion(f flags) func(*session) error {
	links := choice(f, "fusion_mode", "F", "0", fusionModes, "cbna, cna, na, cn, cba, ca or cb")
	input, conv := f.input(32, 3, 32, 32), f.fusedConv()
	activation := f.nonlinearity("activMode", "m", dnn.ReLU, "", "ABG")
	spatial := f.toggle("bnMode", "M", "0", "0 per activation, 1 spatial")
	residual := f.toggle("residual", "", "0", "1 adds a residual before the activation")
	f.fixed("pad_val", "r", "0")
	f.fixed("pad_mode", "z", "default", "conv")
	f.fixed("search", "s", "0")
	f.ignored("printconv", "P")

	return func(s *session) error {
		x, err := input(s.data)
		if err != nil {
			return err
		}
		d, a, flops := dnn.FusionDesc{X: x, Y: x}, dnn.FusionArgs{X: s.input(x)}, 0.0
		if strings.Contains(*links, "c") {
			if d.Conv, err = conv(x); err != nil {
				return err
			}
			d.Y, a.W = d.Conv.Y, s.input(d.Conv.W)
			flops = 2 * float64(d.Y.Len()) * float64(a.W.Len()) / float64(d.Y.Dim(1))
		}
		if strings.Contains(*links, "b") {
			d.ConvBias = tensor.Dense(s.parameters, d.Y.Dim(1))
		}
		if strings.Contains(*links, "n") {
			d.BatchNorm = new(dnn.BatchNormDesc)
			*d.BatchNorm, a.BatchNorm = s.batchNorm(d.Y, *spatial, true)
		}
		if strings.Contains(*links, "a") {
			d.Activation = *activation
		}
		if *residual {
			d.Residual = d.Y
		}
		plan, err := dnn.NewFusion(s.dev, d, s.h.Option())
		a.ConvBias, a.Residual, a.Y = s.input(d.ConvBias), s.input(d.Residual), s.zeros(d.Y)
		addBoth(s, directions{forward: true}, plan, a, step{inputs: tensors(a.X, a.W, a.Residual), outputs: tensors(a.Y), flops: flops}, step{})
		return err
	}
}

// fusedConv adds the flags of the convolution, and returns what describes it on images x.
func (f flags) fusedConv() func(x tensor.Layout) (*dnn.ConvDesc, error) {
	filters, groups := f.IntP("out_channels", "k", 32, "channels of the output"), f.IntP("group_count", "g", 1, "groups of channels")
	size, stride := f.spatial("fil", " yx", 3, "the filter's size"), f.spatial("conv_stride", " uv", 1, "the stride")
	pad, dilation := f.spatial("pad", " pq", 0, "the padding"), f.spatial("dilation", " lj", 1, "the dilation")
	padAfter := f.padAfter()
	return func(x tensor.Layout) (*dnn.ConvDesc, error) {
		w := alike(x, x.DType(), append([]int{*filters, x.Dim(1) / max(*groups, 1)}, size(x)...))
		d := &dnn.ConvDesc{X: x, W: w, Groups: *groups, Stride: stride(x), Pad: pad(x), PadAfter: *padAfter, Dilation: dilation(x)}
		shape, err := d.OutputShape()
		d.Y = alike(x, x.DType(), shape)
		return d, err
	}
}
