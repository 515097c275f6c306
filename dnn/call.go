package dnn

import (
	"strings"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A call checks the arguments of one run against its plan, and collects them in
// the kernel's order. It keeps the first error. Errors get copies of names: were
// an operand's name to escape, the caller's arguments would move to the heap with it.
type call struct {
	args  [problem.MaxOperands]tensile.Arg
	count int
	err   error
}

func (c *call) fail(name string, kind error, format string, args ...any) {
	if c.err == nil {
		c.err = blame(strings.Clone(name), kind, format, args...)
	}
}

func (c *call) add(args ...tensile.Arg) { c.count += copy(c.args[c.count:], args) }

// tensor adds the argument called name, which must have the planned layout.
func (c *call) tensor(name string, t *tensor.Tensor, planned *tensor.Layout) {
	switch {
	case c.err != nil:
	case t.Matches(*planned):
		c.add(tensile.Memory(t.Span()))
	case t.Err() != nil:
		c.err = named(strings.Clone(name), t.Err())
	case t.DType() != planned.DType():
		c.fail(name, tensor.ErrDType, "it is %v, and the plan is for %v", t.Layout, *planned)
	default:
		c.fail(name, tensor.ErrShape, "it is %v, and the plan is for %v", t.Layout, *planned)
	}
}

// optional is tensor for an argument that a description may leave out.
func (c *call) optional(name string, t *tensor.Tensor, planned *tensor.Layout) {
	if isSet(planned) {
		c.tensor(name, t, planned)
	} else if isSet(&t.Layout) {
		c.fail(name, ErrInvalid, "the plan has none; set it in the description too")
	}
}

func isSet(l *tensor.Layout) bool { return *l != tensor.Layout{} }

// fused adds the arguments of a prologue or an epilogue that has so many inputs.
func (c *call) fused(name string, args []tensile.Arg, inputs int) {
	if len(args) != inputs {
		c.fail(name, ErrInvalid, "the plan has %d inputs, and got %d", inputs, len(args))
	}
	c.add(args...)
}

// apart refuses a tensor that plainly overlaps Y.
func (c *call) apart(name string, in, y *tensor.Tensor) { c.disjoint("Y", y, name, in) }

// disjoint refuses an output that plainly overlaps another tensor: both start at
// one place, or neither has gaps. Views with gaps may interleave.
func (c *call) disjoint(outputName string, output *tensor.Tensor, otherName string, other *tensor.Tensor) {
	if !other.Span().Overlaps(output.Span()) {
		return
	}
	solid := func(t *tensor.Tensor) bool { return t.Extent() == t.Len()*t.DType().Size() }
	if other.Span().Address() == output.Span().Address() || solid(other) && solid(output) {
		c.fail(outputName, ErrOverlap, "it shares elements with %s", strings.Clone(otherName))
	}
}

func isSame(a, b *tensor.Tensor) bool {
	return a.Span().Address() == b.Span().Address() && a.Matches(b.Layout)
}
