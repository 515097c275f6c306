// Package gpu generates kernels for GPUs.
//
// Each problem has a .hip file that holds its kernel, and a .go file that lists
// its solutions and plans their launches. A kernel is specialised by a [spec]:
// constants, operand types, classes of stride, and expressions. Sizes, strides
// and scalars are its arguments, so a new size compiles nothing.
package gpu

import (
	"fmt"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/tensor"
)

// Backend is the kernel.Backend for GPUs.
type Backend struct{}

// Solutions implements kernel.Backend.
func (Backend) Solutions(t hipgo.Target, f nest.Form) []solution.Params {
	switch f := f.(type) {
	case *nest.Map:
		return mapSolutions(f)
	case *nest.Reduce:
		if f.Totals > 0 {
			return totalsSolutions(t, f)
		}
		return reduceSolutions(t, f)
	case *nest.Triangular:
		return triangularSolutions(t, f)
	case *nest.Gather:
		return gatherSolutions(f)
	case *nest.Scan:
		return scanSolutions(f)
	case *nest.Sort:
		return []solution.Params{{Kernel: "sort"}}
	case *nest.Scatter:
		return []solution.Params{{Kernel: "scatter"}}
	case *nest.ReduceWindow:
		return reduceWindowSolutions(f)
	case *nest.Window:
		return windowSolutions(f)
	case *nest.CTC:
		return ctcSolutions()
	case *nest.Attention:
		return attentionSolutions(t, f)
	case *nest.Transform:
		return transformSolutions()
	case *nest.Contraction:
		if f.Quantized != nil {
			return quantizedSolutions(t, f)
		}
		return contractionSolutions(t, f)
	}
	return nil
}

// A plan is a solution's launches, which can run once their code is loaded.
type plan interface {
	kernel.Runner
	launches() []*launch
}

func planFor(t hipgo.Target, f nest.Form, s solution.Params) plan {
	switch f := f.(type) {
	case *nest.Map:
		return planMap(f, s)
	case *nest.Reduce:
		if f.Totals > 0 {
			return planTotals(t, f, s)
		}
		return planReduce(t, f, s)
	case *nest.Triangular:
		return planTriangular(t, f, s)
	case *nest.Gather:
		return planGather(f, s)
	case *nest.Scan:
		return planScan(f, s)
	case *nest.Sort:
		return planSort(f)
	case *nest.Scatter:
		return planScatter(f)
	case *nest.ReduceWindow:
		return planReduceWindow(f, s)
	case *nest.Window:
		return planWindow(f, s)
	case *nest.CTC:
		return planCTC(f, s)
	case *nest.Attention:
		return planAttention(t, f, s)
	case *nest.Transform:
		return planTransform(f, s)
	case *nest.Contraction:
		if f.Quantized != nil {
			return planQuantized(t, f, s)
		}
		f = oriented(f)
		return planContraction(t, f, tilingOf(t, f, s), s.Split)
	}
	panic(fmt.Sprintf("gpu: %T has no solutions", f))
}

// Build implements kernel.Backend.
func (Backend) Build(dev *hipgo.Device, f nest.Form, s solution.Params) (kernel.Runner, error) {
	return load(dev, planFor(dev.Target(), f, s))
}

func load(dev *hipgo.Device, p plan) (kernel.Runner, error) {
	code := codeOn(dev)
	for _, l := range p.launches() {
		var err error
		if l.function, err = code.function(&l.spec); err != nil {
			return nil, err
		}
		l.code = code
	}
	return p, nil
}

// Sources returns the HIP source of each kernel that one of f's Solutions
// launches on a target, for operands that are aligned. It needs no device.
func Sources(t hipgo.Target, f nest.Form, s solution.Params) []string {
	var sources []string
	for _, l := range planFor(t, f, s).launches() {
		sources = append(sources, l.spec.source(t))
	}
	return sources
}

// Panel implements kernel.Backend. A panel is whole chunks of any type, and as
// wide as the usual tile unless that would be mostly padding. Matrix cores read
// bytes well only along the depth, so there each column is a panel by itself.
func (Backend) Panel(_ hipgo.Target, b tensor.Layout) (width, depth int) {
	if b.DType().Size() == 1 {
		return 1, chunkBytes
	}
	return min(max(ceilPowerOfTwo(b.Dim(-1)), chunkBytes), 64), 1
}
