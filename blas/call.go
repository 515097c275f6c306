package blas

import (
	"fmt"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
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
	a, b, c := three(views)
	if r.elementwise && takeVectors(h, r, v, alpha, beta, a, b, nil) ||
		take(h, r.likely.Load(), v, alpha, beta, a, b, c) || findAndTake(h, r, v, alpha, beta, a, b, c) {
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
