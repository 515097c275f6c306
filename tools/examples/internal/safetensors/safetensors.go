// Package safetensors reads float32 weights in the format that huggingface.co publishes.
package safetensors

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/shale-go/shale/tensile/tensor"
)

// A File is an open set of named tensors.
type File struct {
	file    *os.File
	data    *io.SectionReader
	entries map[string]entry
	err     error
}

type entry struct {
	DType   string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

// Open reads a file's index.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{file: file}
	if err := f.readIndex(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s is no safetensors file: %w", path, err), file.Close())
	}
	return f, nil
}

func (f *File) readIndex() error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	var length int64
	if err := binary.Read(f.file, binary.LittleEndian, &length); err != nil {
		return err
	}
	f.data = io.NewSectionReader(f.file, 8+length, info.Size()-8-length)
	return json.NewDecoder(io.LimitReader(f.file, length)).Decode(&f.entries)
}

// Has reports whether there is a tensor of that name.
func (f *File) Has(name string) bool {
	_, ok := f.entries[name]
	return ok
}

// Tensor reads a tensor. If that fails it returns an empty one, and [File.Close] says why.
func (f *File) Tensor(name string) tensor.Tensor {
	t, err := f.read(name)
	if err != nil {
		f.err = cmp.Or(f.err, fmt.Errorf("%s: tensor %q: %w", f.file.Name(), name, err))
		return tensor.New(tensor.Float32, 0)
	}
	return t
}

func (f *File) read(name string) (t tensor.Tensor, err error) {
	e, ok := f.entries[name]
	layout := tensor.Dense(tensor.Float32, e.Shape...)
	start, end := e.Offsets[0], e.Offsets[1]
	switch {
	case !ok:
		return t, errors.New("there is none; is this another kind of model?")
	case e.DType != "F32":
		return t, fmt.Errorf("it holds %s, and must hold F32", e.DType)
	case layout.Err() != nil || start < 0 || end > f.data.Size() || end-start != int64(layout.Extent()):
		return t, errors.New("the file is damaged or cut short")
	}
	values := make([]float32, layout.Len())
	err = binary.Read(io.NewSectionReader(f.data, start, end-start), binary.LittleEndian, values)
	return tensor.From(values).Reshape(e.Shape...), err
}

// Close closes the file, and returns the first error of [File.Tensor].
func (f *File) Close() error { return errors.Join(f.err, f.file.Close()) }
