package dnnverb

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
)

var convVerb = verb{
	name:     "conv",
	short:    "Convolution, in any direction",
	example:  "shale dnn conv -n 4 -c 64 -H 56 -W 56 -k 64 -y 3 -x 3 -p 1 -q 1 --in_layout NHWC -S -1 -t 1",
	suffixes: append(slices.Clone(floatSuffixes), "int8"),
	define:   defineConv,
}

// convFlags are the flags that say what to run, and how, once the shapes are known.
type convFlags struct {
	mask, workspace             *int
	solver                      *string
	bias, search, packed, exact *bool
}

func defineConv(f flags) func(*session) error {
	describe := f.convShapes()
	c := convFlags{
		mask:      f.passes(),
		bias:      f.toggle("bias", "b", "0", "1 adds a bias to Y, and computes its gradient with the weights'"),
		solver:    f.StringP("solution", "S", "0", "a solver's name, 0 for the fastest known, or -1 to measure them all"),
		search:    f.toggle("search", "s", "0", "1 measures the solvers, and tunes their kernels"),
		packed:    f.toggle("packed", "", "0", "1 packs the weights beforehand"),
		exact:     f.toggle("exact", "", "0", "1 rules out Winograd and FFT"),
		workspace: f.Int("workspace", 0, "the most bytes of workspace; 0 any, -1 none"),
	}
	f.fixed("pad_val", "r", "0")
	f.fixed("tensor_vect", "Z", "0")
	f.fixed("vector_length", "L", "1")
	f.fixed("dump_output", "o", "0")
	f.ignored("printconv", "P")
	f.ignored("verification_cache", "C")
	f.ignored("gpualloc", "G")

	return func(s *session) error {
		d, err := describe(s.data)
		if err != nil {
			return err
		}
		if id, err := strconv.Atoi(*c.solver); err == nil && id != 0 && id != -1 {
			return cli.Usagef("-S %d: shale's solvers have names, not numbers; -S -1 lists them", id)
		}
		if s.data.IsInteger() && *c.mask != 1 {
			return cli.Usagef("integers run forward only, which needs -F 1")
		}
		x, w, dy := s.input(d.X), s.input(d.W), s.input(d.Y)
		for d.Direction = range dnn.ConvBackwardBias + 1 {
			wanted := *c.mask>>min(d.Direction, dnn.ConvBackwardWeights)&1 != 0
			if wanted && (*c.bias || d.Direction != dnn.ConvBackwardBias) {
				s.ok(c.add(s, d, dnn.ConvArgs{X: x, W: w, DY: dy}))
			}
		}
		return nil
	}
}

// add plans d's direction, as a step.
func (c *convFlags) add(s *session, d dnn.ConvDesc, a dnn.ConvArgs) error {
	pixels := d.Y.Len() / max(d.Y.Dim(1), 1)
	if d.Transposed {
		pixels = d.X.Len() / max(d.X.Dim(1), 1)
	}
	st, run := step{flops: 2 * float64(pixels) * float64(d.W.Len())}, (*dnn.Conv).Backward
	switch d.Direction {
	case dnn.ConvForward:
		a.Y, run = s.zeros(d.Y), (*dnn.Conv).Forward
		st.inputs, st.outputs = tensors(a.X, a.W), tensors(a.Y)
	case dnn.ConvBackwardData:
		a.DX = s.zeros(d.X)
		st.inputs, st.outputs = tensors(a.DY, a.W), tensors(a.DX)
	case dnn.ConvBackwardWeights:
		a.DW = s.zeros(d.W)
		st.inputs, st.outputs = tensors(a.X, a.DY), tensors(a.DW)
	default:
		a.DBias = s.zeros(tensor.Dense(s.data, d.Y.Dim(1)))
		st = step{inputs: tensors(a.DY), outputs: tensors(a.DBias)}
	}
	if t := d.Y.DType(); *c.bias && d.Direction == dnn.ConvForward {
		bias := s.input(tensor.Dense(t, []int{d.Y.Dim(1), 1, 1, 1}[:d.Y.Rank()-1]...))
		d.Epilogue = problem.Epilogue{Value: expr.Add(expr.Result(0, t), expr.Arg(0, t)), Inputs: []problem.Input{{Layout: bias.Layout}}}
		a.Epilogue = []tensile.Arg{tensile.Memory(bias.Span())}
	}
	if s.err != nil {
		return nil
	}
	plan, err := c.plan(s, &d, st.flops)
	if err == nil && d.PackedW {
		a.PackedW, err = dnn.PackFilter(s.h, d, a.W)
	}
	if err != nil {
		return err
	}
	st.name = fmt.Sprintf("%v\t%s", d.Direction, plan.Solver())
	st.run = func() error { return run(plan, s.h, a) }
	s.add(st)
	return nil
}

// plan chooses the solver as the flags say, and notes what it measures.
func (c *convFlags) plan(s *session, d *dnn.ConvDesc, flops float64) (*dnn.Conv, error) {
	const affordable = 5e7 // operations, for the naive solver on portable kernels
	if s.isReference() || d.Direction == dnn.ConvBackwardBias {
		if d.Exact = true; flops < affordable {
			d.Solver = "naive"
		} else if d.Groups == 1 { // the cost model is for vector kernels, and would take a slower solver
			d.Solver = "implicit-gemm"
		}
		return dnn.NewConv(s.dev, *d)
	}
	d.PackedW, d.Exact, d.MaxWorkspace = *c.packed && d.Direction != dnn.ConvBackwardWeights, *c.exact, *c.workspace
	if *c.solver != "0" && *c.solver != "-1" {
		d.Solver = *c.solver
	}
	if *c.search {
		d.Find = dnn.FindNormal
	}
	if *c.search || *c.solver == "-1" {
		ranking, err := dnn.FindConv(context.Background(), s.dev, *d, s.h.Option())
		if err != nil {
			return nil, err
		}
		for _, found := range ranking {
			s.notes = append(s.notes, fmt.Sprintf("found %v\t%s\t%.4f ms\t%d bytes of workspace", d.Direction, found.Name, 1e3*found.Time.Seconds(), found.Workspace))
		}
		d.Find, d.Solver = dnn.FindFast, ranking[0].Name
	}
	return dnn.NewConv(s.dev, *d, s.h.Option())
}

// convShapes adds the flags that describe a convolution, and returns what reads them.
func (f flags) convShapes() func(tensor.DType) (dnn.ConvDesc, error) {
	image := f.image(100, 3, 32, 32)
	filters, groups := f.IntP("out_channels", "k", 32, "channels of the output"), f.IntP("group_count", "g", 1, "groups of channels")
	volume := choice(f, "spatial_dim", "_", "2", map[string]bool{"2": false, "3": true}, "spatial axes")
	depth := f.IntP("in_d", "!", 32, "depth of the input")
	taps, stride := f.spatial("fil", "@yx", 3, "the filter's size"), f.spatial("conv_stride", "#uv", 1, "the stride")
	pad, dilation := f.spatial("pad", "$pq", 0, "the padding"), f.spatial("dilation", "^lj", 1, "the dilation")
	padAfter := f.padAfter()
	padMode := choice(f, "pad_mode", "z", "default", map[string]string{"default": "", "same": "same", "valid": "valid"}, "same and valid work out the padding")
	transposed := choice(f, "mode", "m", "conv", map[string]bool{"conv": false, "trans": true}, "trans is a transposed convolution")
	outputPad := f.spatial("trans_output_pad", "%YX", 0, "what a transposed convolution's output gains")
	inLayout := f.StringP("in_layout", "I", "", "NCHW, NHWC, NCDHW or NDHWC")
	filterLayout, outLayout := f.StringP("fil_layout", "f", "", "likewise (default: the input's)"), f.StringP("out_layout", "O", "", "likewise")

	return func(t tensor.DType) (d dnn.ConvDesc, err error) {
		shape := image()
		if *volume {
			shape = slices.Insert(shape, 2, *depth)
		}
		if *groups < 1 || shape[1]%*groups != 0 || *filters%*groups != 0 {
			return d, cli.Usagef("-g %d must divide both -c %d and -k %d", *groups, shape[1], *filters)
		}
		if d.X, err = namedLayout(t, *inLayout, shape); cmp.Or(err, d.X.Err()) != nil {
			return d, cmp.Or(err, d.X.Err())
		}
		d.Groups, d.Transposed, d.Stride, d.Dilation, d.Pad, d.PadAfter = *groups, *transposed, stride(d.X), dilation(d.X), pad(d.X), *padAfter
		channels := []int{*filters, shape[1] / *groups}
		if d.Transposed {
			channels, d.OutputPad = []int{shape[1], *filters / *groups}, outputPad(d.X)
		}
		if d.W, err = namedLayout(t, cmp.Or(*filterLayout, *inLayout), append(channels, taps(d.X)...)); err != nil {
			return d, err
		}
		if *padMode != "" && d.Transposed {
			return d, cli.Usagef("--pad_mode %s is not for -m trans", *padMode)
		} else if *padMode != "" {
			workOutPadding(&d, *padMode == "same")
		}
		if shape, err = d.OutputShape(); err != nil {
			return d, err
		}
		if t.IsInteger() {
			t = t.Compute()
		}
		d.Y, err = namedLayout(t, cmp.Or(*outLayout, *inLayout), shape)
		return d, err
	}
}

// workOutPadding sets none, or enough for one position in each stride, with any odd zero at the end.
func workOutPadding(d *dnn.ConvDesc, same bool) {
	d.Pad, d.PadAfter = nil, nil
	for i := 0; i < len(d.Stride) && same; i++ {
		total := max((d.W.Dim(2+i)-1)*d.Dilation[i]-(d.X.Dim(2+i)-1)%max(d.Stride[i], 1), 0)
		d.Pad, d.PadAfter = append(d.Pad, total/2), append(d.PadAfter, total-total/2)
	}
}
