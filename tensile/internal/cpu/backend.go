// Package cpu generates kernels for the CPU.
//
// Blocking, packing and threading are ordinary Go. Only inner loops are generated:
// chiefly a tile of a matrix product (tile.go), the taps of a window (taps.go), and
// expressions over the rows of a block (rows.go), from which the rest is built. Go code
// stands in for the processors, types and functions that have no vector form.
package cpu

import (
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/tensor"
)

// Backend is the kernel.Backend for the CPU.
type Backend struct{}

// Solutions implements kernel.Backend.
func (Backend) Solutions(t hipgo.Target, f nest.Form) []solution.Params {
	switch f := f.(type) {
	case *nest.Contraction:
		return contractionSolutions(machineFor(t), f)
	case *nest.Reduce:
		if f.Totals > 0 {
			return totalsSolutions(machineFor(t), f)
		}
		return reduceSolutions(machineFor(t), f)
	case *nest.Window:
		return windowSolutions(machineFor(t), f)
	case *nest.CTC:
		return []solution.Params{{Kernel: "ctc"}}
	case *nest.Attention:
		return attentionSolutions(machineFor(t), f)
	case *nest.Transform:
		return []solution.Params{{Kernel: "transform"}}
	case *nest.Triangular:
		return []solution.Params{{Kernel: "triangular"}}
	case *nest.Gather:
		return []solution.Params{{Kernel: "gather"}}
	case *nest.Scan:
		return []solution.Params{{Kernel: "scan"}}
	case *nest.Sort:
		return []solution.Params{{Kernel: "sort"}}
	case *nest.ReduceWindow:
		return []solution.Params{{Kernel: "taps"}}
	case *nest.Scatter:
		return []solution.Params{{Kernel: "scatter"}}
	}
	return []solution.Params{{Kernel: "map"}}
}

// NearlyTies implements kernel.Backend. The CPU has no estimates.
func (Backend) NearlyTies(hipgo.Target, nest.Form, solution.Params, solution.Params) bool {
	return true
}

// Build implements kernel.Backend.
func (Backend) Build(dev *hipgo.Device, f nest.Form, s solution.Params) (kernel.Runner, error) {
	m := machineFor(dev.Target())
	var steps []step
	workspace := 0
	switch f := f.(type) {
	case *nest.Map:
		steps = []step{newMap(m, f)}
	case *nest.Reduce:
		if f.Totals > 0 {
			return newTotals(m, f, s), nil
		}
		steps, workspace = newReduce(m, f, s)
	case *nest.Triangular:
		steps = []step{newTriangular(m, f)}
	case *nest.Gather:
		steps = []step{newGather(m, f)}
	case *nest.Scan:
		steps = []step{newScan(m, f)}
	case *nest.Sort:
		steps = []step{newSort(m, f)}
	case *nest.ReduceWindow:
		steps = []step{newReduceWindow(m, f)}
	case *nest.Scatter:
		steps = []step{newScatter(m, f)}
	case *nest.Window:
		steps = []step{newWindow(m, f, s)}
	case *nest.CTC:
		steps = []step{newCTC(m, f)}
	case *nest.Attention:
		steps = []step{newAttention(m, f, s)}
	case *nest.Transform:
		steps = []step{newTransform(m, f)}
	case *nest.Contraction:
		steps, workspace = newProduct(m, f, s)
		return withSaturating(m, f, s, newRunner(m, f.Operands, steps, workspace)), nil
	}
	return newRunner(m, f.Args().Operands, steps, workspace), nil
}

// Panel implements kernel.Backend.
func (Backend) Panel(t hipgo.Target, b tensor.Layout) (width, depth int) {
	m := machineFor(t)
	if m.isa != nil {
		depth = m.isa.Dots[b.DType()].Depth
	}
	return m.tileShape(b.DType().Compute()).cols(), max(depth, 1)
}
