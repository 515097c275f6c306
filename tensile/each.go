package tensile

import (
	"fmt"

	"github.com/shale-go/shale/tensile/internal/kernel"
)

// RunEach is [Kernel.Run] for each list of arguments. The runs may happen in any
// order or together, so none may write what another reads or writes. Small runs
// share the CPU's threads, and on a GPU dozens that have the same values share a
// launch. All arguments are checked before anything runs.
func (k *Kernel) RunEach(h *Handle, runs [][]Arg) error {
	scope := h.Enter()
	defer scope.Exit()
	h = scope.Handle()
	n := len(k.operands)
	all, checked := make([]kernel.Arg, n*len(runs)), make([][]kernel.Arg, len(runs))
	for i, args := range runs {
		checked[i] = all[i*n:][:n]
		if err := k.check(h, args, checked[i]); err != nil {
			return fmt.Errorf("run %d: %w", i, err)
		}
	}
	if k.runner == nil || len(runs) == 0 {
		return nil
	}
	return backendFor(k.device.Target()).RunEach(&h.context, k.runner, checked)
}
