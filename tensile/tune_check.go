package tensile

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A sample is random operands for a problem, and its outputs for them, in host
// memory. Each covers all of its operand's memory, so a write to a gap is noticed.
type sample struct {
	host *Handle
	// operands has the outputs too: a kernel may read them, and must not leave them as they were.
	operands  []tensor.Tensor
	want, got []tensor.Tensor
	tolerance float64 // that of the coarsest operand, or 0 if none is a float
}

// flat returns so many bytes of type t as a vector, with a complex number as its two parts.
func flat(t tensor.DType, bytes int) tensor.Layout {
	if t.IsComplex() {
		t = expr.Real(expr.Arg(0, t)).Type()
	}
	return tensor.Dense(t, bytes/t.Size())
}

func (w *workbench) newSample(ctx context.Context, f nest.Form) (*sample, error) {
	s := f.Args()
	host, err := w.newHandle(ctx, hipgo.Host())
	if err != nil {
		return nil, err
	}
	sample := &sample{host: host, operands: make([]tensor.Tensor, len(s.Operands))}
	random := rand.NewChaCha8([32]byte{})
	if c, ok := f.(*nest.Contraction); ok && c.TF32 {
		sample.tolerance = tolerances[tensor.BFloat16] // the host does not round the operands
	}
	for i, op := range s.Operands {
		sample.tolerance = max(sample.tolerance, tolerances[flat(op.DType, 0).DType()])
		if op.Source != problem.Memory {
			continue
		}
		layout := flat(op.DType, op.Extent)
		if op.Packed != nil {
			layout = op.Packed.Layout
		}
		span, err := w.alloc(hipgo.Host(), layout.Extent())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", op.Name, err)
		}
		sample.operands[i] = tensor.View(span, layout)
		if err := randomize(host, tensor.View(span, flat(layout.DType(), span.Len())), random); err != nil {
			return nil, err
		}
	}
	for _, out := range sample.operands[:s.Outputs] {
		span, err := w.alloc(hipgo.Host(), out.Extent())
		if err != nil {
			return nil, err
		}
		sample.got = append(sample.got, tensor.View(span, out.Layout))
	}
	return sample, nil
}

// randomize fills x with odd numbers from −15 to 15, and floats with sixteenths of
// those. Sums of their products are exact, in whatever order a solution takes them.
func randomize(h *Handle, x tensor.Tensor, random *rand.ChaCha8) error {
	noise := make([]byte, x.Len())
	_, _ = random.Read(noise) // it cannot fail
	number := func(n int64) expr.Expr { return expr.Int(tensor.Int32, n) }
	value := expr.Or(expr.ShiftRight(expr.Arg(0, tensor.Int8), number(3)), number(1))
	switch t := x.DType(); {
	case t == tensor.Bool:
		value = expr.Less(value, number(0))
	case t.IsFloat():
		value = expr.Mul(expr.Cast(value, tensor.Float32), expr.Float(tensor.Float32, 1.0/16))
	}
	k, err := Plan(h.device, problem.Map{
		Outputs: []problem.Output{{Layout: x.Layout, Value: value}},
		Inputs:  []problem.Input{{Layout: tensor.Dense(tensor.Int8, x.Len())}},
	})
	if err != nil {
		return err
	}
	return k.Run(h, Memory(x.Span()), Memory(hipgo.SpanOf(noise)))
}

// computeReference runs p on kernels that share no inner loop with dev's: the
// CPU's for a GPU, and the portable ones for the CPU.
func (w *workbench) computeReference(ctx context.Context, dev *hipgo.Device, p problem.Problem) error {
	cpu := hipgo.Host()
	if !dev.Target().IsGPU() {
		var err error
		if cpu, err = hipgo.Open("cpu", hipgo.WithMaxISA("portable")); err != nil {
			return err
		}
		w.owned = append(w.owned, cpu)
	}
	f, solutions, err := candidates(cpu.Target(), p)
	if err != nil {
		return err
	}
	k, err := newKernel(cpu, f, solutions[0])
	if err != nil {
		return err
	}
	reference, err := w.upload(ctx, cpu, f.Args())
	if err != nil {
		return err
	}
	for i, out := range reference.outputs {
		w.sample.want = append(w.sample.want, tensor.View(out, w.sample.got[i].Layout))
	}
	return w.runAfresh(reference, k)
}

// check runs k, and compares every element of its outputs with the reference's.
func (w *workbench) check(k *Kernel) error {
	if err := w.runAfresh(w.trial, k); err != nil {
		return err
	}
	h := w.trial.handle
	for i, got := range w.sample.got {
		if err := h.Stream().Copy(got.Span(), w.trial.outputs[i]); err != nil {
			return err
		}
		if err := h.Sync(); err != nil {
			return err
		}
		if err := w.sample.compare(got, w.sample.want[i]); err != nil {
			return fmt.Errorf("%s: %w", k.operands[i].Name, err)
		}
	}
	return nil
}

func (s *sample) compare(got, want tensor.Tensor) error {
	k, err := Plan(s.host.device, mismatches(got.Layout, s.tolerance))
	if err != nil {
		return err
	}
	count := []float32{0}
	if err := k.Run(s.host, Memory(hipgo.SpanOf(count)), Memory(got.Span()), Memory(want.Span())); err != nil {
		return err
	}
	if count[0] != 0 {
		return fmt.Errorf("%w: %.0f of %d elements differ from the reference's", ErrWrongResult, count[0], got.Len())
	}
	return nil
}

// tolerances are relative to an element's magnitude plus the mean magnitude. They
// allow for another order of sums and another exp, and for rounding twice to the type.
var tolerances = map[tensor.DType]float64{
	tensor.Float16: 0x1p-9, tensor.BFloat16: 0x1p-6, tensor.Float32: 0x1p-12, tensor.Float64: 0x1p-12,
}

// mismatches counts where its first input differs from its second, both of layout l.
func mismatches(l tensor.Layout, tolerance float64) problem.Reduce {
	t := tensor.Float64
	if l.DType().Compute() == tensor.Float32 {
		t = tensor.Float32
	}
	number := func(x float64) expr.Expr { return expr.Float(t, x) }
	got, want := expr.Cast(expr.Arg(0, l.DType()), t), expr.Cast(expr.Arg(1, l.DType()), t)
	magnitude := expr.Select(expr.Less(expr.Abs(want), number(math.Inf(1))), expr.Abs(want), number(0))
	allowed := expr.Mul(expr.Add(magnitude, expr.Result(0, t)), number(tolerance))
	if tolerance > 0 && l.DType().IsInteger() {
		allowed = number(1) // it was rounded from a float
	}
	same := expr.Or(expr.Equal(got, want), expr.And(expr.IsNaN(got), expr.IsNaN(want)))
	near := expr.LessEqual(expr.Abs(expr.Sub(got, want)), allowed)
	return problem.Reduce{
		Shape: l.Shape(), Axes: 1,
		Passes: []problem.Pass{
			{Op: problem.Sum, Value: expr.Mul(magnitude, number(1/float64(max(l.Len(), 1))))},
			{Op: problem.Sum, Value: expr.Select(expr.Or(same, near), number(0), number(1))},
		},
		Outputs: []problem.Output{{Layout: tensor.Dense(tensor.Float32, 1), Value: expr.Result(1, t)}},
		Inputs:  []problem.Input{{Layout: l}, {Layout: l}},
	}
}
