package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/shale-go/shale/graph/internal/exec"
	"github.com/shale-go/shale/graph/internal/onnx/proto"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Port describes an input or an output.
type Port struct {
	Name string
	// DType is zero if the model does not declare it.
	DType tensor.DType
	// Shape is nil if not even the rank is known, and empty for a scalar.
	Shape []Dim
	// Sequence says that the value is a [tensor.Sequence], whose tensors DType and
	// Shape describe.
	Sequence bool
	// Optional says that the value may be nil.
	Optional bool
}

// A Dim is the length of an axis.
type Dim struct {
	// Size is the length if it is fixed, and otherwise -1.
	Size int
	// Name is what the model calls a length that varies. It may be empty.
	Name string
}

// dimsOf returns axes without names, or nil for nil.
func dimsOf(sizes []int) []Dim {
	if sizes == nil {
		return nil
	}
	dims := make([]Dim, len(sizes))
	for axis, size := range sizes {
		dims[axis].Size = size
	}
	return dims
}

// resized returns axes of other sizes. Those that still vary keep their names.
func resized(shape []Dim, sizes []int) []Dim {
	dims := dimsOf(append([]int{}, sizes...))
	for axis, dim := range dims {
		if !dim.Fixed() && len(shape) == len(dims) {
			dims[axis].Name = shape[axis].Name
		}
	}
	return dims
}

// outputsNamed declares some values of g as its outputs. No names mean its own.
func outputsNamed(g *proto.Graph, names []string) []proto.ValueInfo {
	if len(names) == 0 {
		return g.Outputs
	}
	declared := map[string]proto.ValueInfo{}
	for _, info := range g.Outputs {
		declared[info.Name] = info
	}
	outputs := make([]proto.ValueInfo, len(names))
	for i, name := range names {
		outputs[i] = declared[name]
		outputs[i].Name = name
	}
	return outputs
}

// Fixed reports whether the axis has the same length in every run.
func (d Dim) Fixed() bool { return d.Size >= 0 }

// String returns the size if it is fixed, or else the name, or else "?".
func (d Dim) String() string {
	if d.Fixed() {
		return strconv.Itoa(d.Size)
	}
	return cmp.Or(d.Name, "?")
}

// String returns text such as "input_ids int64[batch 128]".
func (p Port) String() string {
	text := p.Name
	if p.Optional {
		text += " optional"
	}
	if p.Sequence {
		text += " sequence of"
	}
	if p.Shape == nil {
		return fmt.Sprintf("%s %v[...]", text, p.DType)
	}
	return fmt.Sprintf("%s %v%v", text, p.DType, p.Shape)
}

func (p Port) declaration() proto.ValueInfo {
	info := proto.ValueInfo{Name: p.Name, Type: proto.DataTypeOf(p.DType), Sequence: p.Sequence, Optional: p.Optional}
	if p.Shape != nil {
		info.Shape = make([]proto.Dimension, len(p.Shape))
	}
	for axis, dim := range p.Shape {
		info.Shape[axis] = proto.Dimension{Size: int64(dim.Size), Name: dim.Name}
	}
	return info
}

func declaredPorts(infos []proto.ValueInfo) []Port {
	ports := make([]Port, len(infos))
	for i, info := range infos {
		ports[i] = Port{Name: info.Name, Sequence: info.Sequence, Optional: info.Optional}
		ports[i].DType, _ = info.Type.DType() // zero if undeclared
		if info.Shape != nil {
			ports[i].Shape = make([]Dim, len(info.Shape))
		}
		for axis, dim := range info.Shape {
			ports[i].Shape[axis] = Dim{Size: int(max(dim.Size, -1)), Name: dim.Name}
		}
	}
	return ports
}

func clonePorts(ports []Port) []Port {
	ports = slices.Clone(ports)
	for i := range ports {
		ports[i].Shape = slices.Clone(ports[i].Shape)
	}
	return ports
}

// inferredPorts describes what the compiler found, with the model's names for the axes that vary.
func inferredPorts(found []exec.Port, declared []Port) []Port {
	shapes := make(map[string][]Dim)
	for _, port := range declared {
		shapes[port.Name] = port.Shape
	}
	ports := make([]Port, len(found))
	for i, port := range found {
		if c := port.Container; c != nil {
			ports[i] = Port{Name: port.Name, DType: c.DType, Shape: dimsOf(c.Shape), Sequence: c.Sequence, Optional: c.Optional}
			continue
		}
		ports[i] = Port{Name: port.Name, DType: port.DType, Shape: make([]Dim, port.Rank())}
		for axis, d := range port.Shape {
			dim := Dim{Size: -1}
			if size, fixed := d.Int(); fixed {
				dim.Size = int(size)
			} else if named := shapes[port.Name]; len(named) == port.Rank() {
				dim.Name = named[axis].Name
			}
			ports[i].Shape[axis] = dim
		}
	}
	return ports
}
