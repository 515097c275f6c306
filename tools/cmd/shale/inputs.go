package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
	"github.com/shale-go/shale/tools/internal/npy"
	"github.com/shale-go/shale/tools/internal/numbers"
	"github.com/shale-go/shale/tools/internal/picture"
)

// inputFlags say where a model's inputs come from.
type inputFlags struct {
	dir      string
	files    []string       // each NAME=FILE
	dims     map[string]int // sizes of the model's named dimensions
	picture  picture.Options
	imagenet bool
	cast     bool
	fills    map[string]float64 // by input

	batch []string // after read, the image files that make up the batch
}

func (f *inputFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.dir, "input-dir", "", "read input K from `DIR`/input_K.pb")
	flags.StringArrayVar(&f.files, "input", nil,
		"read an input, as `NAME=FILE`, from .npy, .pb, PNG or JPEG; a * makes a batch of images")
	flags.StringToIntVar(&f.dims, "dim", nil, "size a dimension of images and seeded inputs, as `NAME=SIZE`")
	flags.Lookup("dim").DefValue = ""
	flags.BoolVar(&f.cast, "cast", false, "convert a .npy file to its input's type even if that changes values")
	f.fills = map[string]float64{}
	for value := range 2 {
		flags.Func(fmt.Sprint("fill", value), fmt.Sprintf("fill the inputs `NAME...` with %d", value), func(name string) error {
			f.fills[name] = float64(value)
			return nil
		})
	}
	flags.Float64Var(&f.picture.White, "white", 1, "images: the `value` of a full channel, before --mean and --std")
	flags.Float64SliceVar(&f.picture.Mean, "mean", []float64{0}, "images: subtract one value, or `R,G,B`")
	flags.Float64SliceVar(&f.picture.Std, "std", []float64{1}, "images: divide by one value, or `R,G,B`")
	flags.Lookup("mean").DefValue, flags.Lookup("std").DefValue = "", ""
	flags.BoolVar(&f.imagenet, "imagenet", false, "images: use ImageNet's --mean and --std")
	flags.BoolVar(&f.picture.BGR, "bgr", false, "images: put blue first, as --mean and --std then do")
	for _, other := range []string{"white", "mean", "std", "bgr"} {
		cmd.MarkFlagsMutuallyExclusive("imagenet", other)
	}
}

// read returns the inputs that the flags give. A file overrides the folder, and a fill both.
func (f *inputFlags) read(ports []graph.Port) (graph.Values, error) {
	if err := f.check(ports); err != nil {
		return nil, err
	}
	values := graph.Values{}
	for _, arg := range f.files {
		port, path, err := splitInput(arg, ports)
		if err != nil {
			return nil, err
		}
		if values[port.Name], err = f.readFile(path, port); err != nil {
			return nil, fmt.Errorf("input %q: %w", port.Name, err)
		}
	}
	if f.dir != "" {
		if err := readInputs(values, f.dir, ports); err != nil {
			return nil, err
		}
	}
	var filled []graph.Port
	for name := range f.fills {
		port, err := portNamed(ports, name)
		if err != nil {
			return nil, err
		}
		filled = append(filled, *port)
	}
	return values, f.make(values, filled, f.sizes(values, ports))
}

func (f *inputFlags) check(ports []graph.Port) error {
	if slices.Contains(f.picture.Std, 0) {
		return cli.Usagef("--std must not be 0")
	}
	for name, size := range f.dims {
		if size < 1 {
			return cli.Usagef("--dim %s=%d: want a size of 1 or more", name, size)
		}
		if err := requireDim(ports, name); err != nil {
			return err
		}
	}
	return nil
}

// splitInput splits NAME=FILE, where either may hold another "=".
func splitInput(arg string, ports []graph.Port) (graph.Port, string, error) {
	for _, port := range ports {
		if path, ok := strings.CutPrefix(arg, port.Name+"="); ok {
			return port, path, nil
		}
	}
	name, _, ok := strings.Cut(arg, "=")
	if !ok {
		return graph.Port{}, "", cli.Usagef("--input %s: want NAME=FILE; the model's inputs are %s", arg, listPorts(ports))
	}
	return graph.Port{}, "", errNoInput(name, ports)
}

func (f *inputFlags) readFile(path string, port graph.Port) (tensor.Value, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".pb":
		return readProto(path, port)
	case ".npy":
		return f.readNumPy(path, port.DType)
	case ".png", ".jpg", ".jpeg":
		return f.readImages(path, port)
	}
	return nil, fmt.Errorf("%q: want a .npy, .pb, .png, .jpg or .jpeg file", path)
}

func (f *inputFlags) readNumPy(path string, dtype tensor.DType) (tensor.Tensor, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return tensor.Tensor{}, err
	}
	t, err := npy.Decode(data)
	if err == nil && dtype != 0 {
		t, err = numbers.Convert(t, dtype)
	}
	if errors.Is(err, numbers.ErrInexact) {
		if f.cast {
			return t, nil
		}
		return t, fmt.Errorf("%s: %w; --cast converts it all the same", path, err)
	}
	if err != nil {
		return t, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func (f *inputFlags) readImages(pattern string, port graph.Port) (tensor.Tensor, error) {
	f.batch = []string{pattern}
	if strings.Contains(pattern, "*") {
		if f.batch, _ = filepath.Glob(pattern); len(f.batch) == 0 {
			return tensor.Tensor{}, fmt.Errorf("no file matches %s", pattern)
		}
	}
	options := f.picture
	if f.imagenet {
		options.Mean, options.Std = []float64{0.485, 0.456, 0.406}, []float64{0.229, 0.224, 0.225}
	}
	t, err := picture.Load(f.batch, port.DType, shapeOf(port, f.dims, 0), options)
	if err != nil {
		return t, fmt.Errorf("making %v: %w", port.Shape, err)
	}
	return t, nil
}
