package gpu

import (
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/tensor"
)

type scatterConstants struct {
	Threads int  `hip:"THREADS"`
	Combine bool `hip:"COMBINE"`
}

type scatter struct {
	*launch
	name   string
	sorter *sorter // of the indices, if updates combine
}

func planScatter(f *nest.Scatter) plan {
	l, g := newLaunch("scatter", &f.Signature, 1), newGeometry(&f.Signature)
	combine := f.Pass != nest.Pass{}
	l.spec.helpers, l.spec.constants, l.spec.passes[0] = "fault", scatterConstants{blockThreads, combine}, f.Pass
	elements := g.loops([]nest.Axis{f.Rows, f.Columns}, 1)
	g.add(f.Size, f.Stride)
	l.over(g, ceilDiv(elements, blockThreads), blockThreads)
	if !combine {
		return &scatter{l, f.Name, nil}
	}
	byIndex := &nest.Sort{Count: f.Rows.Size}
	byIndex.Operands = []nest.Operand{{DType: tensor.Int64, Extent: 8 * f.Rows.Size}, f.Operands[nest.ScatterIndices]}
	byIndex.Rows, byIndex.Along.Size = []nest.Axis{{Size: 1}}, f.Rows.Size
	byIndex.Along.Strides[0], byIndex.Along.Strides[1] = 1, f.Rows.Strides[nest.ScatterIndices]
	return &scatter{l, f.Name, planSort(byIndex)}
}

func (s *scatter) launches() []*launch {
	if s.sorter == nil {
		return []*launch{s.launch}
	}
	return []*launch{s.sorter.launch, s.launch}
}

// Run implements kernel.Runner.
func (s *scatter) Run(c *kernel.Context, args []kernel.Arg) error {
	faults, number, err := stateOf(c).report(c.Stream.Device(), s.name)
	if err != nil {
		return err
	}
	var order hipgo.Span
	if s.sorter != nil {
		if order, err = c.Reserve(s.sorter.operands[0].Extent); err != nil {
			return err
		}
		if err := s.sorter.Run(c, []kernel.Arg{{Span: order}, args[nest.ScatterIndices]}); err != nil {
			return err
		}
	}
	list := s.begin(c)
	list.Span(faults)
	list.Int64(number)
	list.Span(order)
	return s.finish(c, list, s.shape, args)
}
