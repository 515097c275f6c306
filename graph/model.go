package graph

import (
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/shale-go/shale/graph/internal/archive"
	"github.com/shale-go/shale/graph/internal/limit"
	"github.com/shale-go/shale/graph/internal/onnx"
	"github.com/shale-go/shale/graph/internal/onnx/proto"
)

// A Model is a decoded ONNX model. It is immutable, and may be compiled any
// number of times. Its weights stay in their files, which must not change
// until the last [Compile] has returned.
type Model struct {
	proto  *proto.Model
	limits Limits
	// These come from a saved program.
	options lasting
	ahead   *ahead
}

// Load reads an ONNX file, or one that [Save] wrote. External data is sought in the file's folder.
// If the model has operators that shale lacks, the error lists them all.
//
// Of the options, only [WithLimits] matters.
func Load(path string, opts ...Option) (*Model, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	folder, name := proto.Confined(absolute)
	m, err := loadFile(folder, name, opts)
	if err != nil {
		return nil, fmt.Errorf("loading %s: %w", path, err)
	}
	return m, nil
}

// LoadFS is [Load] for a file of fsys, such as an embedded one. Where its links may lead is up to fsys.
func LoadFS(fsys fs.FS, name string, opts ...Option) (*Model, error) {
	m, err := loadFile(fsys, name, opts)
	if err != nil {
		return nil, fmt.Errorf("loading %s: %w", name, err)
	}
	return m, nil
}

// LoadBytes is [Load] for the content of a file, which the model keeps and the
// caller must not change. An ONNX model can have no external data.
func LoadBytes(content []byte, opts ...Option) (*Model, error) {
	return decode(proto.InMemory(content), opts)
}

func loadFile(fsys fs.FS, name string, opts []Option) (*Model, error) {
	file, err := proto.NewFolder(fsys).Open(name)
	if err != nil {
		return nil, err
	}
	return decode(file, opts)
}

func decode(file *proto.File, opts []Option) (m *Model, err error) {
	var s settings
	s.apply(opts)
	if err := s.limits.check(); err != nil {
		return nil, err
	}
	limits := limit.Limits(s.limits).OrDefault()
	err = file.Read(func(content *io.SectionReader) (err error) {
		if archive.Is(content) {
			m, err = readSaved(file, content, limits)
		} else {
			m, err = checked(file.Decode(limits))
		}
		return err
	})
	if err == nil {
		_, err = onnx.Measure(m.proto, limits)
	}
	if err != nil {
		return nil, err
	}
	m.limits = s.limits
	return m, nil
}

func checked(m *proto.Model, err error) (*Model, error) {
	if err != nil {
		return nil, err
	}
	if err := onnx.Check(m); err != nil {
		return nil, err
	}
	if m.Graph.Nodes, err = onnx.Sorted(m.Graph.Nodes); err != nil {
		return nil, err
	}
	return &Model{proto: m}, nil
}

// Operators returns the names of the operators that shale has, in order. One
// outside ONNX's standard domain has a name such as "com.microsoft.Gelu".
func Operators() []string { return onnx.Operators() }

// Inputs returns the inputs that a run must be given, as the model declares
// them and in its order. Those that have an initializer are constants, and are left out.
// A saved program's have the shapes that [WithInputShape] gave them.
func (m *Model) Inputs() []Port {
	ports := declaredPorts(onnx.Inputs(m.proto.Graph))
	for i, port := range ports {
		if sizes, given := m.options.Shapes[port.Name]; given {
			ports[i].Shape = resized(port.Shape, sizes)
		}
	}
	return ports
}

// Outputs returns the outputs, as the model declares them and in its order.
func (m *Model) Outputs() []Port {
	return declaredPorts(outputsNamed(m.proto.Graph, m.options.Outputs))
}
