package graph

import (
	"context"
	"slices"
	"time"

	"github.com/shale-go/shale/graph/internal/exec"
	"github.com/shale-go/shale/graph/internal/lower"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Timing is what one instruction of a program took.
type Timing struct {
	// Kind names the instruction, such as "conv", "matmul" or "map".
	Kind string
	// Nodes names the model's nodes whose work it does.
	Nodes []string
	// Inputs and Outputs are the layouts that it reads and writes.
	Inputs, Outputs []tensor.Layout
	Time            time.Duration
}

// Profile runs p once, and times its instructions in order, by the device's
// clock. Run the same shape first, or the times include cold caches. On a GPU
// each is launched by itself, so their sum exceeds the time of a run.
func (p *Program) Profile(ctx context.Context, in Values) ([]Timing, error) {
	var steps []exec.Timing
	if err := p.exec.Run(ctx, in, Values{}, &steps); err != nil {
		return nil, err
	}
	timings := make([]Timing, len(steps))
	for i, step := range steps {
		t := Timing{Kind: step.Kind, Inputs: layouts(step.Reads), Outputs: layouts(step.Writes), Time: step.Time}
		for _, node := range step.Instr.Nodes {
			if !slices.Contains(t.Nodes, node.Name) {
				t.Nodes = append(t.Nodes, node.Name)
			}
		}
		timings[i] = t
	}
	return timings, nil
}

func layouts(operands []lower.Operand) []tensor.Layout {
	list := make([]tensor.Layout, len(operands))
	for i, o := range operands {
		list[i] = o.Layout
	}
	return list
}
