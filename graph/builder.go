package graph

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shale-go/shale/graph/internal/onnx/proto"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Builder makes a [Model] in Go, from ONNX's operators. It serves one
// goroutine at a time.
//
// Its methods return no errors: [Builder.Model] returns the first. Types and
// shapes are checked by [Compile], as they are for a file.
type Builder struct {
	graph proto.Graph
	outer *Builder // nil unless this is a body
	*building
}

// building is what a builder shares with its bodies.
type building struct {
	opsets map[string]int
	names  int // made so far
	err    error
}

// A Ref stands for a value in the model being built. The zero Ref is an
// optional input that is left out.
type Ref struct {
	name  string
	owner *Builder
}

// NewBuilder starts a model whose operators mean what they do in that version
// of ONNX's operator set.
func NewBuilder(opset int) *Builder {
	b := &Builder{building: &building{opsets: map[string]int{"": opset}}}
	if opset < 1 {
		b.fail("opset %d; the first is 1", opset)
	}
	return b
}

// Body starts a graph to be an attribute of one of b's operators, such as a
// branch of If. It may use b's values. Its inputs and outputs count by position.
func (b *Builder) Body() *Builder { return &Builder{outer: b, building: b.building} }

// Input adds a tensor input. A size of -1 lets that axis vary.
func (b *Builder) Input(name string, dtype tensor.DType, shape ...int) Ref {
	return b.InputPort(Port{Name: name, DType: dtype, Shape: dimsOf(append([]int{}, shape...))})
}

// InputPort adds an input of any kind.
func (b *Builder) InputPort(port Port) Ref {
	if slices.ContainsFunc(port.Shape, func(d Dim) bool { return d.Size < -1 }) {
		b.fail("input %q has a negative size other than -1", port.Name)
	}
	info := port.declaration()
	info.Name = b.portName(port.Name)
	b.graph.Inputs = append(b.graph.Inputs, info)
	return Ref{info.Name, b}
}

// Constant adds a copy of a tensor in host memory.
func (b *Builder) Constant(t tensor.Tensor) Ref {
	name := b.newName("Constant")
	b.graph.Initializers = append(b.graph.Initializers, b.stored(name, t))
	return Ref{name, b}
}

// Op adds an operator, and returns its first output. One outside the standard
// domain has a name such as "com.microsoft.Gelu". Attrs may be nil.
func (b *Builder) Op(op string, attrs Attrs, inputs ...Ref) Ref {
	return b.OpN(op, 1, attrs, inputs...)[0]
}

// OpN is [Builder.Op] for an operator with so many outputs.
func (b *Builder) OpN(op string, outputs int, attrs Attrs, inputs ...Ref) []Ref {
	n := &proto.Node{Name: b.newName(op), OpType: op}
	if dot := strings.LastIndexByte(op, '.'); dot > 0 {
		n.Domain, n.OpType = op[:dot], op[dot+1:]
		b.opsets[n.Domain] = 1
	}
	n.Attributes = b.attributes(op, attrs)
	for _, input := range inputs {
		n.Inputs = append(n.Inputs, b.nameOf(input))
	}
	if outputs < 1 {
		b.fail("%s is given %d outputs, and needs one or more", op, outputs)
	}
	refs := make([]Ref, max(outputs, 1))
	for i := range refs {
		refs[i] = Ref{fmt.Sprintf("%s.%d", n.Name, i), b}
		n.Outputs = append(n.Outputs, refs[i].name)
	}
	b.graph.Nodes = append(b.graph.Nodes, n)
	return refs
}

// Output adds an output. Its type and shape are worked out by [Compile].
func (b *Builder) Output(name string, value Ref) {
	name = b.portName(name)
	if value == (Ref{}) {
		b.fail("output %q is given no value", name)
	}
	if b.nameOf(value) != name {
		b.graph.Nodes = append(b.graph.Nodes, &proto.Node{OpType: "Identity", Inputs: []string{value.name}, Outputs: []string{name}})
	}
	b.graph.Outputs = append(b.graph.Outputs, proto.ValueInfo{Name: name})
}

// Model returns the model as it stands. What is added later does not change it.
func (b *Builder) Model() (*Model, error) {
	if b.outer != nil {
		return nil, fmt.Errorf("%w: a body is no model; give it to an operator as an attribute", ErrInvalid)
	}
	return checked(&proto.Model{Opsets: maps.Clone(b.opsets), Graph: new(b.graph)}, b.err)
}

func (b *Builder) fail(format string, args ...any) {
	b.err = cmp.Or(b.err, fmt.Errorf("%w: %w", ErrModel, fmt.Errorf(format, args...)))
}

func (b *Builder) newName(stem string) string {
	b.names++
	return fmt.Sprintf("%s#%d", stem, b.names)
}

// portName keeps a body's names from hiding those around it.
func (b *Builder) portName(name string) string {
	if b.outer != nil {
		return b.newName(name)
	}
	if name == "" {
		b.fail("an input or output has no name")
	}
	return name
}

func (b *Builder) nameOf(ref Ref) string {
	owner := b
	for owner != nil && owner != ref.owner {
		owner = owner.outer
	}
	if owner != ref.owner {
		b.fail("%q belongs to another builder, or to a body that is not this one", ref.name)
	}
	return ref.name
}

func (b *Builder) stored(name string, t tensor.Tensor) (stored *proto.Tensor) {
	content, err := proto.EncodeTensor(name, t)
	if err == nil {
		stored, err = proto.DecodeTensor(content)
	}
	if err != nil {
		b.fail("%s: %w", name, err)
	}
	return stored
}
