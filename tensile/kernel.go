package tensile

import (
	"fmt"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/cpu"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// An Arg is an argument of a kernel: memory, or a value.
type Arg struct {
	arg    kernel.Arg
	packed *Packed
}

// Memory is the argument for an operand that lies at the start of span.
func Memory(span hipgo.Span) Arg { return Arg{arg: kernel.Arg{Span: span}} }

// Value is the argument for a scalar or position input. It is converted to the input's type.
func Value[T tensor.Element](x T) Arg {
	low, high := scalar.WordsOf(x)
	return Arg{arg: kernel.Arg{Value: scalar.Value{low, high}, DType: tensor.DTypeOf[T]()}}
}

// Span returns the memory of an argument that [Memory] made, and an empty span for a value.
func (a Arg) Span() hipgo.Span { return a.arg.Span }

// A Kernel computes one problem on one device. It is immutable, and any number
// of goroutines may run it, each on its own Handle.
type Kernel struct {
	device   *hipgo.Device
	gpu      bool
	operands []nest.Operand
	solution Solution
	runner   kernel.Runner // nil if there is nothing to compute
	direct   *cpu.Direct   // nil unless that is all there is to runner
}

func newKernel(dev *hipgo.Device, f nest.Form, s Solution) (*Kernel, error) {
	k := &Kernel{device: dev, gpu: dev.Target().IsGPU(), operands: f.Args().Operands, solution: s}
	if f.Args().Empty {
		return k, nil
	}
	var err error
	if k.runner, err = backendFor(dev.Target()).Build(dev, f, solution.Open(s)); err != nil {
		return nil, fmt.Errorf("building %q: %w", s, err)
	}
	k.direct = cpu.DirectOf(dev, k.runner)
	return k, nil
}

// Solution returns how k computes its problem.
func (k *Kernel) Solution() Solution { return k.solution }

// Run computes the problem on h's stream, with the arguments that the problem
// lists. It allocates nothing once h's workspace has grown. On a GPU it returns
// before the work is done, and [Handle.Sync] reports a bad index.
func (k *Kernel) Run(h *Handle, args ...Arg) error {
	if k.direct != nil && k.runDirect(h, args) {
		return nil
	}
	return k.run(h, args)
}

func (k *Kernel) run(h *Handle, args []Arg) error {
	scope := h.Enter()
	defer scope.Exit()
	h = scope.Handle()
	checked := h.args[:len(k.operands)]
	defer clear(checked) // the handle must not keep the caller's memory alive
	if err := k.check(h, args, checked); err != nil || k.runner == nil {
		return err
	}
	return k.runner.Run(&h.context, checked)
}

// check makes sure that k can run on h with args, and copies them to checked.
func (k *Kernel) check(h *Handle, args []Arg, checked []kernel.Arg) error {
	if h.device != k.device && (k.gpu || h.device.Target().IsGPU()) {
		return fmt.Errorf("%w: the kernel is for %v, and the handle for %v", hipgo.ErrWrongDevice, k.device, h.device)
	}
	if len(args) != len(k.operands) {
		return fmt.Errorf("%w: the kernel takes %d arguments, not %d", ErrInvalid, len(k.operands), len(args))
	}
	for i := range args {
		checked[i] = args[i].arg
		if op := &k.operands[i]; op.Packed != nil || args[i].packed != nil {
			if err := acceptPacked(op, args[i].packed); err != nil {
				return fmt.Errorf("%s: %w", op.Name, err)
			}
		}
		if err := h.accept(&k.operands[i], &checked[i]); err != nil {
			return fmt.Errorf("%s: %w", k.operands[i].Name, err)
		}
	}
	return nil
}

// accept checks that arg can serve as op, and gives a value op's type.
func (h *Handle) accept(op *nest.Operand, arg *kernel.Arg) error {
	switch isValue := arg.DType != 0; {
	case op.Source == problem.Memory && isValue:
		return fmt.Errorf("%w: it must be memory, not a value", ErrInvalid)
	case op.Source == problem.Memory && arg.Span.Len() < op.Extent:
		return fmt.Errorf("%w: it needs %d bytes, and has %d", ErrInvalid, op.Extent, arg.Span.Len())
	case op.Source == problem.Memory && op.Extent == 0:
		return nil
	case op.Source == problem.Memory:
		return h.device.Check(arg.Span)
	case !isValue:
		return fmt.Errorf("%w: it must be a value, not memory", ErrInvalid)
	case arg.DType.IsComplex() && !op.DType.IsComplex():
		return fmt.Errorf("%w: it must be %v, not %v", ErrInvalid, op.DType, arg.DType)
	case arg.DType != op.DType:
		arg.Value, arg.DType = h.converter.Convert(arg.Value, arg.DType, op.DType), op.DType
	}
	return nil
}

func acceptPacked(op *nest.Operand, p *Packed) error {
	switch {
	case op.Packed == nil:
		return fmt.Errorf("%w: it is packed, and the kernel was not planned for that", ErrInvalid)
	case p == nil:
		return fmt.Errorf("%w: it must be packed", ErrInvalid)
	case p.from.Quantization != op.Packed.Quantization:
		return fmt.Errorf("%w: its quantisation is %+v, and the kernel's %+v", ErrInvalid, p.from.Quantization, op.Packed.Quantization)
	case p.from != *op.Packed:
		return fmt.Errorf("%w: it is %v, packed for another shape or kind of device", ErrInvalid, p.Layout())
	}
	return nil
}
