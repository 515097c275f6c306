package blas

import (
	"fmt"
	"unsafe"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// maxViews is the most matrices that a routine takes.
const maxViews = 3

// A routine is what the shared call path needs to know of a BLAS routine.
type routine struct {
	name string
	// operands names the matrices, the output first.
	operands []string
	// problem checks that the operands' shapes fit together, and returns the work
	// and the arguments that its kernel takes. A nil problem is no work.
	problem func(s *signature, operands []tensor.Layout) (problem.Problem, []argument, error)
}

// An argument of a kernel is a routine's operand of that number, or one of its scalars.
type argument uint8

const (
	alphaArg argument = maxViews + iota
	betaArg
)

// A factor is what matters about a scalar when choosing a kernel: BLAS does not
// read what is multiplied by zero, and does not multiply by one.
type factor uint8

const (
	zero factor = iota
	one
	general
)

func factorOf[T Number](x T) factor {
	switch x {
	case 0:
		return zero
	case 1:
		return one
	}
	return general
}

// A signature is all that is known of a call but its addresses and the values of
// its scalars. Calls of one signature pass the same checks and run the same kernel.
type signature struct {
	routine *routine
	device  *hipgo.Device
	option  tensile.Option
	variant
	operands [maxViews]storage
}

// A variant is what selects among a routine's kernels, apart from the operands.
type variant struct {
	dtype       tensor.DType
	alpha, beta factor
}

// A prepared call is a checked signature with its kernel.
type prepared struct {
	signature
	extents   [maxViews]int   // the bytes that each operand reaches over
	kernel    *tensile.Kernel // nil if there is nothing to do
	arguments []argument
}

// call runs r. Its views are in the order of r.operands.
func call[T Number](h *tensile.Handle, r *routine, alpha, beta T, views ...*view) error {
	for i, v := range views {
		if v.err != nil {
			return r.blame(i, v.err)
		}
	}
	p, err := calls.get(r, h, variant{tensor.DTypeOf[T](), factorOf(alpha), factorOf(beta)}, views)
	if err != nil {
		return err
	}
	if err := p.checkMemory(views, int(unsafe.Sizeof(alpha))); err != nil || p.kernel == nil {
		return err
	}
	var args [maxViews + 3]tensile.Arg // the output may be read too
	for i, from := range p.arguments {
		switch from {
		case alphaArg:
			args[i] = tensile.Value(alpha)
		case betaArg:
			args[i] = tensile.Value(beta)
		default:
			args[i] = tensile.Memory(views[from].span)
		}
	}
	if err := p.kernel.Run(h, args[:len(p.arguments)]...); err != nil {
		return fmt.Errorf("%s: %w", r.name, err)
	}
	return nil
}

func (r *routine) blame(operand int, err error) error {
	return fmt.Errorf("%s: %s: %w", r.name, r.operands[operand], err)
}

// prepare checks s, and plans its kernel.
func prepare(s signature) (*prepared, error) {
	p, r := &prepared{signature: s}, s.routine
	layouts := make([]tensor.Layout, len(r.operands))
	for i := range layouts {
		var err error
		if layouts[i], err = s.operands[i].layout(s.dtype); err != nil {
			return nil, r.blame(i, err)
		}
		p.extents[i] = layouts[i].Extent()
	}
	if out := &s.operands[0]; out.overlapsItself(s.dtype.Size()) {
		return nil, r.blame(0, fmt.Errorf("%w: its matrices, %d elements apart, share elements", ErrOverlap, out.stride))
	}
	work, arguments, err := r.problem(&p.signature, layouts)
	if err == nil && work != nil {
		p.arguments = arguments
		p.kernel, err = tensile.Plan(s.device, work, s.option)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.name, err)
	}
	return p, nil
}

// checkMemory checks what a signature cannot say: that each view is long enough,
// and that the output is apart from the inputs. An element has size bytes.
func (p *prepared) checkMemory(views []*view, size int) error {
	if p.extents[0] == 0 {
		return nil
	}
	out := views[0].span.Address()
	for i, v := range views {
		if v.span.Len() < p.extents[i] {
			return p.routine.blame(i, v.short(p.dtype, p.extents[i]))
		}
		in := v.span.Address()
		if i == 0 || p.extents[i] == 0 || in >= out+uintptr(p.extents[0]) || out >= in+uintptr(p.extents[i]) {
			continue
		}
		if views[0].footprint(out, size).overlaps(v.footprint(in, size)) {
			return p.routine.blame(0, fmt.Errorf("%w: it shares elements with %s", ErrOverlap, p.routine.operands[i]))
		}
	}
	return nil
}

// A formula collects the inputs that an expression reads, with their arguments.
type formula struct {
	dtype     tensor.DType
	inputs    []problem.Input
	arguments []argument
}

func (f *formula) read(from argument, in problem.Input) expr.Expr {
	f.inputs, f.arguments = append(f.inputs, in), append(f.arguments, from)
	return expr.Arg(len(f.inputs)-1, f.dtype)
}

// scale returns x times the scalar from, whose kind is one or general.
func (f *formula) scale(x expr.Expr, from argument, kind factor) expr.Expr {
	if kind == one {
		return x
	}
	return expr.Mul(f.read(from, problem.Input{Layout: tensor.Dense(f.dtype), Source: problem.Scalar}), x)
}

// through returns x as it is read or written through the view s.
func (s *storage) through(x expr.Expr) expr.Expr {
	if s.isConjugated() {
		return expr.Conj(x)
	}
	return x
}
