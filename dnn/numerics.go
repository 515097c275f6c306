package dnn

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Numerics sums up the values of a tensor.
type Numerics struct {
	// NaNs and Infs count the values that are not finite.
	NaNs, Infs int
	// Min and Max are the range of the others: +Inf and −Inf if there are none.
	Min, Max float64
}

// Finite reports whether there is neither a NaN nor an infinity.
func (n Numerics) Finite() bool { return n.NaNs == 0 && n.Infs == 0 }

// String returns text such as "2 NaN, 0 Inf, the rest from -1 to 3.5".
func (n Numerics) String() string {
	counts := fmt.Sprintf("%d NaN, %d Inf", n.NaNs, n.Infs)
	if n.Min > n.Max {
		return counts
	}
	return fmt.Sprintf("%s, the rest from %.7g to %.7g", counts, n.Min, n.Max)
}

// CheckNumerics looks at every value of x, a tensor of floats on h's device. It
// waits for h's stream.
func CheckNumerics(h *tensile.Handle, x tensor.Tensor) (Numerics, error) {
	n, err := survey(h, x)
	return n, named("checking numerics", err)
}

func survey(h *tensile.Handle, x tensor.Tensor) (Numerics, error) {
	if err := x.Err(); err != nil {
		return Numerics{}, err
	}
	if !x.DType().IsFloat() {
		return Numerics{}, fmt.Errorf("%w: %v holds no floats", tensor.ErrDType, x.Layout)
	}
	scope := h.Enter()
	defer scope.Exit()
	h = scope.Handle()

	value, infinity := expr.Arg(0, x.DType()), expr.Float(x.DType(), math.Inf(1))
	finite := expr.Less(expr.Abs(value), infinity)
	counter := tensor.Int32
	if x.Len() > math.MaxInt32 {
		counter = tensor.Int64
	}
	p := problem.Reduce{Shape: x.Shape(), Axes: x.Rank(), Inputs: []problem.Input{{Layout: x.Layout}}, Passes: []problem.Pass{
		{Op: problem.Sum, Value: expr.Cast(expr.IsNaN(value), counter)},
		{Op: problem.Sum, Value: expr.Cast(expr.Equal(expr.Abs(value), infinity), counter)},
		{Op: problem.Min, Value: expr.Select(finite, value, infinity)},
		{Op: problem.Max, Value: expr.Select(finite, value, expr.Neg(infinity))},
	}}
	results := make([]float64, len(p.Passes))
	memory, err := scope.Workspace(hipgo.SpanOf(results).Len())
	if err != nil {
		return Numerics{}, err
	}
	var args []tensile.Arg
	for i, pass := range p.Passes {
		out := tensor.View(memory, tensor.Dense(tensor.Float64, len(results))).Slice(0, i, 1, 1).Reshape(ones(x.Rank())...)
		p.Outputs = append(p.Outputs, problem.Output{Layout: out.Layout, Value: expr.Result(i, pass.Value.Type())})
		args = append(args, tensile.Memory(out.Span()))
	}
	k, err := tensile.Plan(h.Device(), p)
	if err != nil {
		return Numerics{}, err
	}
	if err := k.Run(h, append(args, tensile.Memory(x.Span()))...); err != nil {
		return Numerics{}, err
	}
	err = h.Stream().Copy(hipgo.SpanOf(results), memory)
	return Numerics{NaNs: int(results[0]), Infs: int(results[1]), Min: results[2], Max: results[3]}, err
}

var checkingNumerics atomic.Bool

func init() {
	on, _ := strconv.ParseBool(os.Getenv("SHALE_CHECK_NUMERICS"))
	checkingNumerics.Store(on)
}

// SetCheckNumerics switches the checking of every primitive's tensors on or off, for
// the whole process, and returns the previous setting. SHALE_CHECK_NUMERICS=1 starts
// with it on. A call that writes a NaN or an infinity then fails with [ErrNotFinite].
// Checked calls are slow, and wait for their stream.
func SetCheckNumerics(on bool) (previous bool) { return checkingNumerics.Swap(on) }

// workChecked looks at the inputs before the work, which may overwrite them, and at the outputs after it.
func workChecked(h *tensile.Handle, primitive string, work func() error, operands []operand) error {
	before, err := firstNotFinite(h, primitive, operands, false)
	if err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	after, err := firstNotFinite(h, primitive, operands, true)
	switch {
	case err != nil || after == "":
		return err
	case before != "":
		return fmt.Errorf("%w: %s; its input %s", ErrNotFinite, after, before)
	}
	// Only these are vouched for: packed weights and an epilogue's inputs are not operands.
	var finite []string
	for _, op := range operands {
		if !op.written && op.tensor.DType().IsFloat() {
			finite = append(finite, strings.Clone(op.name))
		}
	}
	if finite == nil {
		return fmt.Errorf("%w: %s", ErrNotFinite, after)
	}
	return fmt.Errorf("%w: %s; found finite: %s", ErrNotFinite, after, strings.Join(finite, ", "))
}

// firstNotFinite logs the numerics of the inputs or of the outputs, and describes the first that is not finite.
func firstNotFinite(h *tensile.Handle, primitive string, operands []operand, written bool) (first string, err error) {
	for _, op := range operands {
		if op.written != written || !op.tensor.DType().IsFloat() {
			continue
		}
		name := strings.Clone(op.name) // see call
		n, err := survey(h, *op.tensor)
		if err != nil {
			return "", named("checking "+name, err)
		}
		hipgo.Logger().Debug(primitive, "tensor", name, "numerics", n)
		if first == "" && !n.Finite() {
			first = fmt.Sprintf("%s has %v", name, n)
		}
	}
	return first, nil
}
