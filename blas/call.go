package blas

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A signature is all that is known of a call but its addresses and the values of
// its scalars. Calls of one signature pass the same checks and run the same kernels.
type signature struct {
	routine *routine
	device  *hipgo.Device
	option  tensile.Option
	variant
	operands [maxViews]storage
}

// A variant is what selects among a routine's kernels, apart from the operands' storage.
type variant struct {
	scalars     tensor.DType
	types       types
	alpha, beta kind
}

// types has a byte for each operand: its type, or 0 for that of the scalars. Unlike an array, it fits a register.
type types uint64

func typeOf[T tensor.Element](operand int) types { return types(tensor.DTypeOf[T]()) << (8 * operand) }

// A prepared call is a checked signature with its kernels.
type prepared struct {
	signature
	dtypes    [maxViews]tensor.DType
	extents   [maxViews]int // the bytes that each operand, or each entry of a list, reaches over
	pairs     []pair        // of operands that must not overlap
	entries   int           // in the operands that are lists; 0 if none is
	steps     []step
	workspace int // bytes, for each entry of a list

	usesGoMemory bool // whether the device can
	isSimple     bool // it is one step, on whole operands and the scalars
}

// A step is a kernel, and where its arguments come from.
type step struct {
	kernel    *tensile.Kernel
	arguments []binding
}

// A binding is a scalar, or memory that starts offset bytes into an operand or the workspace.
type binding struct {
	source source
	offset int
}

// A source below maxViews is the operand of that number.
type source uint8

const (
	fromWorkspace source = maxViews + iota
	fromAlpha
	fromBeta
	fromZero
)

// call runs r on operands of one type. The views are in the order of r.operands.
func call[T Scalar](h *tensile.Handle, r *routine, alpha, beta T, views ...*view) error {
	return callMixed(h, r, 0, alpha, beta, views...)
}

func callMixed[T Scalar](h *tensile.Handle, r *routine, t types, alpha, beta T, views ...*view) (err error) {
	v, p := variant{dtypeOf[T](), t, kindOf(alpha), kindOf(beta)}, r.recent.Load()
	repeats, sound := p.compare(h, v, views)
	if !repeats {
		if p, err = calls.get(r, h, v, views); err != nil {
			return err
		}
		r.remember(p)
	}
	if logging() {
		p.log(widen(alpha), widen(beta))
	}
	if !sound {
		if err := p.checkMemory(views); err != nil {
			return err
		}
	}
	switch {
	case p.isSimple:
		err = runSimply(h, &p.steps[0], alpha, beta, views)
	case p.workspace > 0:
		err = runInWorkspace(h, p, alpha, beta, views)
	default:
		err = run(h, p, alpha, beta, views, hipgo.Span{})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r.name, err)
	}
	return nil
}

// simpleArguments is the most that the step of a simple call has.
const simpleArguments = 6

// runSimply is run for a call that isSimple, which may be over in the time that run takes to start.
func runSimply[T Scalar](h *tensile.Handle, s *step, alpha, beta T, views []*view) error {
	var args [simpleArguments]tensile.Arg
	for j, b := range s.arguments {
		switch b.source {
		case fromAlpha:
			args[j] = tensile.Value(alpha)
		case fromBeta:
			args[j] = tensile.Value(beta)
		default:
			args[j] = tensile.Memory(views[b.source].span)
		}
	}
	return s.kernel.Run(h, args[:len(s.arguments)]...)
}

func runInWorkspace[T Scalar](h *tensile.Handle, p *prepared, alpha, beta T, views []*view) error {
	scope := h.Enter()
	defer scope.Exit()
	workspace, err := scope.Workspace(p.workspace * max(p.entries, 1))
	if err != nil {
		return err
	}
	return run(scope.Handle(), p, alpha, beta, views, workspace)
}

func run[T Scalar](h *tensile.Handle, p *prepared, alpha, beta T, views []*view, workspace hipgo.Span) (err error) {
	var room [8]tensile.Arg
	for i := 0; i < len(p.steps) && err == nil; i++ {
		s, args := &p.steps[i], room[:]
		if len(s.arguments) > len(room) {
			args = make([]tensile.Arg, len(s.arguments))
		}
		args = args[:len(s.arguments)]
		for j, b := range s.arguments {
			switch {
			case b.source < fromWorkspace && b.offset == 0:
				args[j] = tensile.Memory(views[b.source].span)
			case b.source < fromWorkspace:
				args[j] = tensile.Memory(from(views[b.source].span, b.offset))
			case b.source == fromWorkspace:
				args[j] = tensile.Memory(from(workspace, b.offset))
			case b.source == fromAlpha:
				args[j] = tensile.Value(alpha)
			case b.source == fromBeta:
				args[j] = tensile.Value(beta)
			default:
				args[j] = tensile.Value[int64](0)
			}
		}
		if p.entries == 0 {
			err = s.kernel.Run(h, args...)
		} else {
			err = s.kernel.RunEach(h, p.listArguments(s, args, views, workspace))
		}
	}
	return err
}

// prepare checks s, and plans its kernels.
func prepare(s *signature) (*prepared, error) {
	p, r := &prepared{signature: *s}, s.routine
	parts, work := make([]part, len(r.operands)), false
	for i := range parts {
		p.dtypes[i] = cmp.Or(tensor.DType(s.types>>(8*i)), s.scalars)
		var err error
		if parts[i], err = r.operands[i].check(&s.operands[i], p.dtypes[i]); err != nil {
			return nil, r.blame(i, err)
		}
		parts[i].source = source(i)
		work = work || r.operands[i].role&output != 0 && !parts[i].isEmpty()
	}
	if err := r.checkShapes(parts); err != nil {
		return nil, err
	}
	count, err := r.batchCount(parts)
	if err != nil || !work {
		return p, err
	}
	for i := range parts {
		if p.extents[i] = parts[i].layout().Extent(); s.operands[i].has(listed) {
			p.entries = count
		}
	}
	p.choosePairs()
	p.usesGoMemory = s.device.Check(hipgo.SpanOf([]byte{0})) == nil
	if p.entries > 0 { // the kernels then take one entry at a time
		count = 1
		for i := range parts {
			parts[i].count = 1
		}
	}
	planner := newPlanner(p, count)
	if r.plan(planner, parts); planner.err != nil {
		return nil, fmt.Errorf("%s: %w", r.name, planner.err)
	}
	p.isSimple = len(p.steps) == 1 && p.workspace == 0 && p.entries == 0 && len(p.steps[0].arguments) <= simpleArguments &&
		!slices.ContainsFunc(p.steps[0].arguments, func(b binding) bool { return b.offset != 0 || b.source == fromZero })
	return p, nil
}
