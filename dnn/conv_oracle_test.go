package dnn

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/shale-go/shale/dnn/internal/conv"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// eachProduct visits the offsets, in X, W and Y, of every product in a convolution's definition.
func eachProduct(d *ConvDesc, x, w, y *array, visit func(x, w, y int)) {
	few, many := y, x // the filter slides over many, and has a position for each pixel of few
	if d.Transposed {
		few, many = x, y
	}
	pixel, tap, filter := many.Shape(), w.Shape(), w.Shape()[1:]
	for at := range indices(few.Shape()) {
		group, position := at[1]/(w.Dim(0)/d.Groups), few.offset(at)
		for index := range indices(filter) {
			inside := true
			for i, t := range index[1:] {
				pixel[2+i] = at[2+i]*d.Stride[i] + t*d.Dilation[i] - d.Pad[i]
				inside = inside && pixel[2+i] >= 0 && pixel[2+i] < many.Dim(2+i)
			}
			pixel[0], pixel[1], tap[0] = at[0], group*filter[0]+index[0], at[1]
			if copy(tap[1:], index); inside && d.Transposed {
				visit(position, w.offset(tap), many.offset(pixel))
			} else if inside {
				visit(many.offset(pixel), w.offset(tap), position)
			}
		}
	}
}

// A convTrial is a convolution in one direction, its data, and what it must write.
type convTrial struct {
	desc    ConvDesc
	x, w, y array // or their gradients; on the host, and float32 whatever the description says
	out     array
	inputs  []array // of the epilogue
	want    []float64
	again   bool       // it then runs more times, which must allocate nothing
	largest float64    // of the sums
	plan    *conv.Plan // unless nil, what runs in place of the plan that NewConv makes
}

func retyped(l tensor.Layout, t tensor.DType) tensor.Layout {
	return tensor.Strided(t, l.Shape(), l.Strides())
}

// small fills l, gaps too, with integers whose products and sums are exact.
func (b bench) small(l tensor.Layout) array {
	l = retyped(l, f32)
	memory := make([]float32, l.Extent()/f32.Size())
	for i := range memory {
		memory[i] = float32(b.IntN(7) - 3)
	}
	return array{tensor.View(hipgo.SpanOf(memory), l), memory}
}

// newConvTrial works out d's answer in float64. If fused, a bias, what the output
// held before, a scalar and a ReLU follow.
func newConvTrial(b bench, d ConvDesc, fused bool) *convTrial {
	c := &convTrial{desc: d, x: b.small(d.X), w: b.small(d.W), y: b.small(d.Y)}
	c.out = []array{c.y, c.x, c.w, b.small(d.biasLayout())}[d.Direction]
	c.want = make([]float64, len(c.out.memory))
	eachProduct(&d, &c.x, &c.w, &c.y, func(x, w, y int) {
		switch d.Direction {
		case ConvForward:
			c.want[y] += float64(c.x.memory[x] * c.w.memory[w])
		case ConvBackwardData:
			c.want[x] += float64(c.y.memory[y] * c.w.memory[w])
		case ConvBackwardWeights:
			c.want[w] += float64(c.x.memory[x] * c.y.memory[y])
		}
	})
	for index := range indices(d.Y.Shape()) {
		if d.Direction == ConvBackwardBias {
			c.want[index[1]] += c.y.at(index)
		}
	}
	for _, sum := range c.want {
		c.largest = max(c.largest, math.Abs(sum))
	}
	if fused {
		c.fuse(b)
	}
	return c
}

const fusedScalar = 2

func (c *convTrial) outType() tensor.DType {
	return []tensor.Layout{c.desc.Y, c.desc.X, c.desc.W, c.desc.W}[c.desc.Direction].DType()
}

func (c *convTrial) fuse(b bench) {
	t, bias := c.outType(), c.out.Layout
	if bias.Rank() > 1 {
		bias = perChannel(bias.Shape())
	}
	c.inputs = []array{b.small(bias)}
	sum := expr.Add(expr.Add(expr.Result(0, t), expr.Arg(0, t)), expr.Mul(expr.Arg(1, t), expr.Arg(2, t)))
	c.desc.Epilogue = problem.Epilogue{Value: expr.ReLU(sum), Inputs: []problem.Input{
		{Layout: retyped(bias, t)}, {Layout: retyped(c.out.Layout, t)}, {Layout: tensor.Dense(t), Source: problem.Scalar},
	}}
	for index := range indices(c.out.Shape()) {
		at := c.out.offset(index)
		c.want[at] = max(c.want[at]+c.inputs[0].at(index)+fusedScalar*c.out.at(index), 0)
	}
}

// converted returns a copy of flat host memory, in another type.
func (b bench) converted(flat tensor.Tensor, t tensor.DType) tensor.Tensor {
	to := tensor.New(t, flat.Len())
	check(b, tensile.Copy(nil, to, flat))
	return to
}

// typed puts a on the device, as type t.
func (b bench) typed(a array, t tensor.DType) tensor.Tensor {
	bytes, err := b.converted(tensor.From(a.memory), t).Span().Bytes()
	check(b, err)
	return tensor.View(hiptest.Upload(b, b.dev, bytes), retyped(a.Layout, t))
}

// fetch is the reverse of typed.
func (b bench) fetch(x tensor.Tensor) array {
	check(b, b.h.Sync())
	bytes := hiptest.Download[byte](b, b.h.Stream(), x.Span())
	flat := b.converted(tensor.View(hipgo.SpanOf(bytes), tensor.Dense(x.DType(), len(bytes)/x.DType().Size())), f32)
	memory, err := tensor.Data[float32](flat)
	check(b, err)
	return array{tensor.View(flat.Span(), retyped(x.Layout, f32)), memory}
}

// run checks a solver, or the default one. An exact one must be right to the bit.
func (c *convTrial) run(b bench, solver string) *Conv {
	b.Helper()
	d := c.desc
	d.Solver = solver
	x, w, y := b.typed(c.x, d.X.DType()), b.typed(c.w, d.W.DType()), b.typed(c.y, d.Y.DType())
	args := ConvArgs{X: x, W: w, Y: y, DX: x, DW: w, DY: y}
	if d.Direction == ConvBackwardBias {
		args.DBias = b.typed(c.out, d.W.DType())
	}
	out := []tensor.Tensor{y, x, w, args.DBias}[d.Direction]
	if c.inputs != nil {
		args.Epilogue = []tensile.Arg{tensile.Memory(b.typed(c.inputs[0], out.DType()).Span()), tensile.Memory(out.Span()), tensile.Value[int32](fusedScalar)}
	}
	if d.PackedW {
		filter, err := PackFilter(b.h, d, tensor.View(b.converted(tensor.From(c.w.memory), d.W.DType()).Span(), d.W))
		check(b, err)
		defer filter.Close()
		args.W, args.PackedW = tensor.Tensor{}, filter
	}
	plan, err := NewConv(b.dev, d)
	if err == nil {
		plan.plan = cmp.Or(c.plan, plan.plan)
		err = runConv(plan, b.h, &args)
	}
	if err == nil {
		err = c.verdict(b, out, plan.plan.Solver.Exact)
	}
	if err != nil {
		b.Fatalf("%s: %v\n%+v", solver, err, d)
	}
	if c.again {
		b.run(func() error { return runConv(plan, b.h, &args) })
	}
	return plan
}

func runConv(plan *Conv, h *tensile.Handle, args *ConvArgs) error {
	if plan.desc.Direction == ConvForward {
		return plan.Forward(h, *args)
	}
	return plan.Backward(h, *args)
}

// verdict judges each element of out, and the gaps between them.
func (c *convTrial) verdict(b bench, out tensor.Tensor, exact bool) error {
	t := out.DType()
	got := b.fetch(out).memory
	want, err := tensor.Data[float32](b.converted(b.converted(tensor.From(c.want), t), f32))
	check(b, err)
	lastPlace := map[tensor.DType]float64{tensor.Float16: 0x1p-10, tensor.BFloat16: 0x1p-7}[t]
	for index := range indices(out.Shape()) {
		at := c.out.offset(index)
		allowed := 0x1p-17*max(c.largest, 9) + lastPlace*math.Abs(c.want[at])
		if got[at] != want[at] && (exact || !(math.Abs(float64(got[at])-c.want[at]) <= allowed)) {
			return fmt.Errorf("element %v is %v, want %v", index, got[at], want[at])
		}
		got[at] = c.out.memory[at]
	}
	if !slices.Equal(got, c.out.memory) {
		return fmt.Errorf("memory between the elements was written")
	}
	return nil
}
