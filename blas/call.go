package blas

import (
	"cmp"
	"fmt"
	"log/slog"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A signature is all that is known of a call but its addresses and the values of
// its scalars. Calls of one signature pass the same checks and run the same kernels.
type signature struct {
	routine  *routine
	variant  variant
	device   *hipgo.Device // nil for a nil handle
	option   tensile.Option
	logger   *slog.Logger // a shortcut is made only if it is not logging
	operands [maxViews]storage
}

// signatureOf lacks the operands.
func signatureOf(r *routine, h *tensile.Handle, v variant) signature {
	return signature{routine: r, variant: v, device: deviceOf(h), option: h.Option(), logger: slog.Default()}
}

// deviceOf spares a nil handle the search for the CPU.
func deviceOf(h *tensile.Handle) *hipgo.Device {
	if h == nil {
		return nil
	}
	return h.Device()
}

// A variant is what selects among a routine's kernels, apart from the operands' storage. It has a byte for each
// operand's type, or 0 for that of the scalars, then for that type and for the kinds of alpha and beta.
type variant uint64

const scalarsByte, alphaByte, betaByte = maxViews, maxViews + 1, maxViews + 2

func (v variant) at(i int) uint8 { return uint8(v >> (8 * i)) }

func variantWith[T ~uint8](i int, x T) variant { return variant(x) << (8 * i) }

func typeOf[T tensor.Element](operand int) variant { return variantWith(operand, tensor.DTypeOf[T]()) }

// A prepared call is a checked signature with its kernels.
type prepared struct {
	signature
	shortcut
	dev       *hipgo.Device // never nil
	scalars   tensor.DType
	dtypes    [maxViews]tensor.DType
	extents   [maxViews]int // the bytes that each operand, or each entry of a list, reaches over
	pairs     []pair        // of operands that must not overlap
	entries   int           // in the operands that are lists; 0 if none is
	steps     []step
	workspace int // bytes, for each entry of a list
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

// callMixed is call for operands whose types v may name.
func callMixed[T Scalar](h *tensile.Handle, r *routine, v variant, alpha, beta T, views ...*view) error {
	t := dtypeOf[T]()
	if v |= variantWith(scalarsByte, t); t == tensor.Complex64 || t == tensor.Complex128 {
		v |= variantWith(alphaByte, complexKindOf(alpha)) | variantWith(betaByte, complexKindOf(beta))
	} else {
		v |= variantWith(alphaByte, kindOf(alpha)) | variantWith(betaByte, kindOf(beta))
	}
	if a, b, c := three(views); r.elementwise && takeVectors(h, r, v, alpha, beta, a, b, nil) || takeShortcut(h, r, v, alpha, beta, a, b, c) {
		return nil
	}
	return callInFull(h, r, v, alpha, beta, views)
}

func callInFull[T Scalar](h *tensile.Handle, r *routine, v variant, alpha, beta T, views []*view) error {
	p, err := calls.get(r, h, v, views)
	if err != nil {
		return err
	}
	if logging() {
		p.log(widen(alpha), widen(beta))
	}
	if err := p.checkMemory(views); err != nil {
		return err
	}
	if p.workspace > 0 {
		err = runInWorkspace(h, p, alpha, beta, views)
	} else {
		err = run(h, p, alpha, beta, views, hipgo.Span{})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r.name, err)
	}
	return nil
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
	p, r := &prepared{signature: *s, dev: cmp.Or(s.device, hipgo.Host()), scalars: tensor.DType(s.variant.at(scalarsByte))}, s.routine
	parts, work := make([]part, len(r.operands)), false
	for i := range parts {
		p.dtypes[i] = cmp.Or(tensor.DType(s.variant.at(i)), p.scalars)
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
	p.shortcut = p.findShortcut()
	return p, nil
}
