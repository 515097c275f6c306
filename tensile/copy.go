package tensile

import (
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Copy copies src to dst, which may differ in strides and type; src is
// broadcast to dst's shape. Both must be on h's device.
func Copy(h *Handle, dst, src tensor.Tensor) error {
	k, err := Plan(h.Device(), problem.Map{
		Outputs: []problem.Output{{Layout: dst.Layout, Value: expr.Arg(0, src.DType())}},
		Inputs:  []problem.Input{{Layout: src.Layout}},
	}, h.Option())
	if err != nil {
		return err
	}
	return k.Run(h, Memory(dst.Span()), Memory(src.Span()))
}
