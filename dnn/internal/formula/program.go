package formula

import (
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
)

// A Program is kernels that run in order. It is immutable.
type Program struct {
	launches    []launch
	temporaries []int // the bytes of each
}

// A launch runs a kernel, or else slabs.
type launch struct {
	kernel *tensile.Kernel
	slabs  *slabs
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
	var operands [problem.MaxOperands]tensile.Arg
	for _, l := range p.launches {
		for i := range l.homes {
			switch from := &l.homes[i]; from.kind {
			case inArgument:
				operands[i] = args[from.index]
			case inTemporary:
				operands[i] = temporaries[from.index]
			default:
				operands[i] = from.constant
			}
		}
		var err error
		if l.slabs != nil {
			err = l.slabs.run(scope.Handle(), operands[:len(l.homes)])
		} else {
			err = l.kernel.Run(scope.Handle(), operands[:len(l.homes)]...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
