package exec

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/limit"
	"github.com/shale-go/shale/graph/internal/lower"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// Port is an input or an output of the model.
type Port struct {
	lower.Port
	// Container is nil for a tensor.
	Container *ir.Container
}

func modelPorts(ports []lower.Port, containers map[string]ir.Container) []Port {
	var list []Port
	for i := 0; i < len(ports); i++ {
		port := Port{Port: ports[i]}
		if c, ok := containers[port.Name]; ok {
			port.Container = &c
			i++ // past its table
		}
		list = append(list, port)
	}
	return list
}

func (p *Program) hasContainers() bool {
	return len(p.Inputs) < len(p.Program.Inputs) || len(p.Outputs) < len(p.Program.Outputs)
}

// runContainers is run for a model that takes or gives sequences or optionals.
// It packs each into its two tensors on the host, and unpacks them there.
func (s *session) runContainers(ctx context.Context, in, out Values, profile *[]Timing) error {
	packedIn, packedOut := Values{}, maps.Clone(out)
	maps.Copy(packedIn, in)
	for _, port := range s.owner.Inputs {
		v, given := in[port.Name]
		if c := port.Container; c != nil && (given || c.Optional) {
			elements, table, err := s.pack(c, v)
			if err != nil {
				return fmt.Errorf("input %q: %w", port.Name, err)
			}
			packedIn[port.Name], packedIn[ir.TableName(port.Name)] = elements, table
		}
	}
	for _, port := range s.owner.Outputs {
		if port.Container != nil {
			delete(packedOut, port.Name)
		}
	}
	if err := s.run(ctx, packedIn, packedOut, profile); err != nil {
		return err
	}
	for _, port := range s.owner.Outputs {
		v := packedOut[port.Name]
		if port.Container != nil {
			v = unpack(port.Container, v.(tensor.Tensor), packedOut[ir.TableName(port.Name)].(tensor.Tensor))
		}
		out[port.Name] = v
	}
	return nil
}

// members returns the tensors of v, which must fit c.
func members(c *ir.Container, v tensor.Value) (tensor.Sequence, error) {
	if v == nil && c.Optional {
		return nil, nil
	}
	if !c.Sequence {
		t, err := asTensor(v, c.DType)
		return tensor.Sequence{t}, err
	}
	list, ok := v.(tensor.Sequence)
	if !ok {
		return nil, fmt.Errorf("%w: it is %T, and must be a tensor.Sequence of %v", tensor.ErrDType, v, c.DType)
	}
	return list, nil
}

func checkMember(c *ir.Container, t tensor.Tensor) error {
	if _, err := asTensor(t, c.DType); err != nil || c.Shape == nil {
		return err
	}
	shape := sym.Consts(c.Shape...)
	for axis, size := range c.Shape {
		if size < 0 {
			shape[axis] = sym.Size("any")
		}
	}
	return checkShape(&t, shape)
}

func (s *session) pack(c *ir.Container, v tensor.Value) (elements, table tensor.Tensor, err error) {
	list, err := members(c, v)
	if err != nil {
		return elements, table, err
	}
	rows, count, present := make([]int64, len(list)*ir.TableWidth), 0, 1
	for i, t := range list {
		if err := checkMember(c, t); err != nil {
			return elements, table, fmt.Errorf("tensor %d: %w", i, err)
		}
		row := rows[i*ir.TableWidth:]
		row[ir.TableCount], row[ir.TableRank], count = int64(t.Len()), int64(t.Rank()), limit.Sum(count, t.Len())
		for axis, size := range t.Shape() {
			row[ir.TableShape+axis] = int64(size)
		}
	}
	if v == nil {
		present = 0
	}
	all := tensor.Dense(c.DType, present, count)
	if err := s.program.Limits.Fits(hipgo.Host(), "its tensors", all.Extent()); err != nil {
		return elements, table, err
	}
	if elements, err = limit.NewOnHost(all); err != nil {
		return elements, table, err
	}
	start := 0
	for i, t := range list {
		if err := s.toHost(member(elements, start, t.Shape()), t); err != nil {
			return elements, table, fmt.Errorf("tensor %d: %w", i, err)
		}
		start += t.Len()
	}
	return elements, tensor.From(rows, len(list), ir.TableWidth), nil
}

// member returns the tensor of a shape that starts at a place in a container's elements.
func member(elements tensor.Tensor, start int, shape []int) tensor.Tensor {
	l := tensor.Dense(elements.DType(), shape...)
	span, _ := elements.Span().Slice(start*l.DType().Size(), l.Extent()) // if it is not all there, View says so
	return tensor.View(span, l)
}

// toHost copies a tensor, of any strides and on either side, to dense Go memory.
func (s *session) toHost(to, from tensor.Tensor) error {
	if !from.Span().IsHost() {
		staged := hipgo.SpanOf(make([]byte, from.Extent()))
		if err := s.stream().Copy(staged, from.Span()); err != nil {
			return err
		}
		from = tensor.View(staged, from.Layout)
	}
	return tensile.Copy(nil, to, from)
}

func unpack(c *ir.Container, elements, table tensor.Tensor) tensor.Value {
	if elements.Dim(0) == 0 {
		return nil
	}
	rows, _ := tensor.Data[int64](table) // the run made it so
	list, start := tensor.Sequence{}, 0
	for row := range slices.Chunk(rows, ir.TableWidth) {
		shape := make([]int, row[ir.TableRank])
		for axis := range shape {
			shape[axis] = int(row[ir.TableShape+axis])
		}
		list, start = append(list, member(elements, start, shape)), start+int(row[ir.TableCount])
	}
	if c.Sequence {
		return list
	}
	return list[0]
}
