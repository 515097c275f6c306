package lower

import (
	"slices"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Call is what steps run on: a handle, and the memory of one run.
type Call struct {
	Handle  *tensile.Handle
	Regions []hipgo.Span

	step    *Step // that is running
	scratch [problem.MaxOperands]tensile.Arg
	layer   [1]dnn.RNNWeights
}

// Span returns the memory that o reaches over. If that is not all there, it
// returns none, which every kernel refuses.
func (c *Call) Span(o *Operand) hipgo.Span {
	if o.Buffer == nil {
		return hipgo.Span{}
	}
	region := o.Buffer.constant
	if o.Buffer.Region != constantRegion {
		region = c.Regions[o.Buffer.Region]
	}
	span, _ := region.Slice(o.Buffer.Offset+(o.origin-o.Origin())*o.DType().Size(), o.Extent())
	return span
}

// Forget drops the call's references to memory.
func (c *Call) Forget() {
	clear(c.Regions)
	clear(c.scratch[:])
	c.step = nil
	clear(c.layer[:])
}

func (c *Call) tensor(o *Operand) tensor.Tensor { return tensor.View(c.Span(o), o.Layout) }

// output and input return the running step's operands.
func (c *Call) output() tensor.Tensor { return c.tensor(&c.step.Writes[0]) }

func (c *Call) input(i int) tensor.Tensor { return c.tensor(&c.step.Reads[i]) }

// args returns the operands as a kernel's arguments, which last until the next call.
func (c *Call) args(lists ...[]Operand) []tensile.Arg {
	args := c.scratch[:0]
	for _, operands := range lists {
		for i := range operands {
			if o := &operands[i]; o.source == problem.Memory {
				args = append(args, tensile.Memory(c.Span(o)))
			} else {
				args = append(args, tensile.Value(int64(o.origin)))
			}
		}
	}
	return args
}

// merged returns the arguments of each of the maps that the running step has merged.
func (c *Call) merged() [][]tensile.Arg {
	writes, reads := c.step.Writes, c.step.Reads
	runs, each := make([][]tensile.Arg, len(writes)), len(reads)/len(writes)
	for i := range runs {
		runs[i] = slices.Clone(c.args(writes[i:i+1], reads[i*each:][:each]))
	}
	return runs
}
