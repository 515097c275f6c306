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
