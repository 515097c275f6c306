// Package nest checks problems, and reduces each to the fewest loops that
// compute it. Both back ends start from these forms, and may trust them.
package nest

import (
	"fmt"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Form is a checked problem: a pointer to the struct here that has its name.
type Form interface{ Args() *Signature }

// A Signature lists a kernel's operands in the order of its arguments.
type Signature struct {
	Operands   []Operand
	Outputs    int  // how many of the first operands are written
	FirstInput int  // the operand that Arg(0) reads
	Empty      bool // the outputs have no elements, so nothing runs
	Bounded    bool // an input is a problem.Bound
}

// Args returns s.
func (s *Signature) Args() *Signature { return s }

// LargestInput returns the operand whose memory matters most to the order of the loops, or 0 if no input has any.
func (s *Signature) LargestInput() (lead int) {
	extent := 0
	for i := s.Outputs; i < len(s.Operands); i++ {
		if s.Operands[i].Extent > extent {
			lead, extent = i, s.Operands[i].Extent
		}
	}
	return lead
}

// An Operand is one argument of a kernel.
type Operand struct {
	Name   string
	DType  tensor.DType
	Source problem.Source
	Origin int       // elements from the start of its memory to index 0 of every axis
	Extent int       // bytes of memory that it needs
	Packed *PackedAs // for a packed B
	Cold   bool      // the problem says that it is in no cache
}

// PackedAs is what packed memory must have been made from: a dense layout, and the width of a panel.
type PackedAs struct {
	Layout       tensor.Layout
	Panel, Depth int
	Quantization problem.Quantization
}

// A Packer says how B is packed on some target, as Packing takes it.
type Packer func(b tensor.Layout) (width, depth int)

// Of checks p and returns its form.
func Of(p problem.Problem, panel Packer) (Form, error) {
	var b builder
	var f Form
	switch p := p.(type) {
	case problem.Map:
		f = b.mapForm(p)
	case problem.Reduce:
		f = b.reduceForm(p)
	case problem.Gather:
		f = b.gatherForm(p)
	case problem.Scan:
		f = b.scanForm(p)
	case problem.Sort:
		f = b.sortForm(p)
	case problem.Scatter:
		f = b.scatterForm(p)
	case problem.Contraction:
		f = b.contractionForm(p, panel)
	case problem.ReduceWindow:
		f = b.reduceWindowForm(p)
	case problem.Triangular:
		f = b.triangularForm(p)
	case problem.Window:
		f = b.windowForm(p)
	case problem.CTC:
		f = b.ctcForm(p)
	case problem.Attention:
		f = b.attentionForm(p)
	case problem.Transform:
		f = b.transformForm(p)
	default:
		return nil, fmt.Errorf("%w: %T is not a problem; pass one of package problem's structs by value", hipgo.ErrInvalid, p)
	}
	if b.checkNarrow(); b.err != nil {
		return nil, b.err
	}
	*f.Args() = b.Signature
	return f, nil
}
