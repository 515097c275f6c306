package formula

import (
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
)

// A Program is kernels that run in order. It is immutable.
type Program struct {
	stages      []stage
	temporaries []int // the bytes of each
}

// A stage is kernels that run in order, once for each of its slabs.
type stage struct {
	launches []launch
	repeats  int
}

type launch struct {
	kernel *tensile.Kernel
	homes  []home
}

// Run runs p on h's stream. The arguments are in the order that the builder was told of them.
func (p *Program) Run(h *tensile.Handle, args []tensile.Arg) error {
	scope := h.Enter()
	defer scope.Exit()
	temporaries := make([]tensile.Arg, 0, 10) // on the stack
	for _, bytes := range p.temporaries {
		span, err := scope.Workspace(bytes)
		if err != nil {
			return err
		}
		temporaries = append(temporaries, tensile.Memory(span))
	}
	for _, s := range p.stages {
		for slab := range s.repeats {
			for i := range s.launches {
				if err := s.launches[i].run(scope.Handle(), args, temporaries, slab); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (l *launch) run(h *tensile.Handle, args, temporaries []tensile.Arg, slab int) error {
	var operands [problem.MaxOperands]tensile.Arg
	for i := range l.homes {
		from := &l.homes[i]
		switch from.kind {
		case inArgument:
			operands[i] = args[from.index]
		case inTemporary, inRecycled:
			operands[i] = temporaries[from.index]
		default:
			operands[i] = from.constant
		}
		if offset := from.offset + slab*from.step; offset != 0 {
			whole := operands[i].Span()
			span, err := whole.Slice(offset, whole.Len()-offset)
			if err != nil {
				return err
			}
			operands[i] = tensile.Memory(span)
		}
	}
	return l.kernel.Run(h, operands[:len(l.homes)]...)
}
