package lower

import (
	"fmt"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/tensor"
)

func bindInput(b *Binding, in *ir.Instr) {
	b.defineRegion(in.Result(), in.Op.(ir.Input).Index)
}

// bindOutput has the value computed straight into the caller's memory where it
// can, and otherwise copies it there.
func bindOutput(b *Binding, in *ir.Instr) {
	x, region := b.operand(in.Args[0]), b.program.OutputRegion(in.Op.(ir.Output).Index)
	dense := tensor.Dense(x.DType(), x.Shape()...)
	b.Outputs = append(b.Outputs, dense)
	if b.owns(x.Buffer) && x.IsDense() && x.Buffer.Bytes == dense.Extent() {
		x.Buffer.Region = region
		return
	}
	b.current = in.Args[0].Def
	b.copy(Operand{Layout: dense, Buffer: &Buffer{Bytes: dense.Extent(), Region: region}}, x)
}

func shapeError(err error) error { return fmt.Errorf("%w: %w", tensor.ErrShape, err) }
