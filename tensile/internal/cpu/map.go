package cpu

import (
	"slices"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
)

func newMap(m machine, f *nest.Map) step {
	return newMapSweep(m, f.Operands, argumentHomes(len(f.Operands)), f.Axes, f.Values)
}

// newMapSweep plans values over axes, which are simplified.
func newMapSweep(m machine, operands []nest.Operand, homes []home, axes []nest.Axis, values []scalar.Expr) step {
	axes = slices.Clone(axes)
	if last := &axes[len(axes)-1]; last.Size == 1 {
		*last = unitAxis(len(values))
	}
	// An image's three channels would leave vectors empty. If an input runs along its pixels, follow that.
	const few = 4
	if cols, rows := len(axes)-1, rowAxis(axes, len(operands)); rows >= 0 && axes[cols].Size <= few && axes[rows].Size > few*few {
		if slices.ContainsFunc(portsOf(operands, &axes[rows], &axes[cols])[len(values):], func(p port) bool { return p.row == 1 && p.col > 1 }) {
			axes[rows], axes[cols] = axes[cols], axes[rows]
		}
	}
	return newSweep(m, operands, homes, axes, formula{values: values})
}

// unitAxis returns an axis of one element along which the first outputs operands count as dense.
func unitAxis(outputs int) nest.Axis {
	axis := nest.Axis{Size: 1}
	for i := range outputs {
		axis.Strides[i] = 1
	}
	return axis
}
