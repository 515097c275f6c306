// Classify says what a JPEG or PNG photograph shows, with ResNet-50.
//
//	go run ./tools/examples/classify cat.jpg
//
// The first run downloads the weights, about 100 MB, from huggingface.co.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"slices"

	"github.com/disintegration/imaging"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/examples/internal/hub"
)

// The files of a model, in its folder and on the hub alike.
const (
	configFile  = "config.json"
	weightsFile = "model.safetensors"
)

// ImageNet's classifiers take squares of this side, with channels normalised so.
const side = 224

var mean, deviation = [3]float32{0.485, 0.456, 0.406}, [3]float32{0.229, 0.224, 0.225}

type options struct {
	model, onnx, device string
	top                 int
}

func main() {
	var o options
	flag.StringVar(&o.model, "model", "microsoft/resnet-50", "a ResNet's name on huggingface.co, or a folder with its files")
	flag.StringVar(&o.onnx, "onnx", "", "run this classifier of the same classes, or saved program, in place of "+weightsFile)
	flag.StringVar(&o.device, "device", "auto", "auto, cpu, gpu or gpu:N")
	flag.IntVar(&o.top, "top", 5, "how many labels to print")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: classify [flags] IMAGE")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 || o.top < 1 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := classify(ctx, os.Stdout, o, flag.Arg(0)); err != nil {
		fmt.Fprintln(os.Stderr, "classify:", err)
		os.Exit(1)
	}
}

func classify(ctx context.Context, w io.Writer, o options, path string) error {
	pixels, err := readImage(path)
	if err != nil {
		return err
	}
	files := []string{configFile}
	if o.onnx == "" {
		files = append(files, weightsFile)
	}
	folder, err := hub.Locate(ctx, o.model, files...)
	if err != nil {
		return err
	}
	c, err := readConfig(folder)
	if err != nil {
		return err
	}
	model, err := loadModel(folder, o.onnx, c)
	if err != nil {
		return err
	}
	logits, err := run(ctx, model, o.device, pixels)
	if err != nil {
		return err
	}
	if len(logits) != len(c.Labels) {
		return fmt.Errorf("the model has %d classes, and the %s of %s has %d labels", len(logits), configFile, o.model, len(c.Labels))
	}

	classes, highest, sum := make([]int, len(logits)), slices.Max(logits), 0.0
	for class, logit := range logits {
		classes[class] = class
		sum += math.Exp(float64(logit - highest))
	}
	slices.SortStableFunc(classes, func(a, b int) int { return cmp.Compare(logits[b], logits[a]) })
	for _, class := range classes[:min(o.top, len(classes))] {
		fmt.Fprintf(w, "%5.1f%%  %s\n", 100*math.Exp(float64(logits[class]-highest))/sum, c.Labels[class])
	}
	return nil
}

func run(ctx context.Context, model *graph.Model, device string, pixels tensor.Tensor) ([]float32, error) {
	in, out := model.Inputs(), model.Outputs()
	if len(in) != 1 || len(out) != 1 {
		return nil, fmt.Errorf("a classifier has one input and one output, and this model has %d and %d", len(in), len(out))
	}
	dev, err := hipgo.Open(device, hipgo.WithBundle(model.Bundle()))
	if err != nil {
		return nil, err
	}
	defer dev.Close()
	program, err := graph.Compile(model, graph.WithDevice(dev))
	if err != nil {
		return nil, err
	}
	defer program.Close()
	values, err := program.Run(ctx, graph.Values{in[0].Name: pixels})
	if err != nil {
		return nil, err
	}
	return tensor.Data[float32](values[out[0].Name])
}

// readImage returns the centre of a picture, as a batch of one in NCHW.
func readImage(path string) (tensor.Tensor, error) {
	img, err := imaging.Open(path, imaging.AutoOrientation(true))
	if err != nil {
		return tensor.Tensor{}, fmt.Errorf("reading the image %s: %w", path, err)
	}
	rgba := imaging.Fill(img, side, side, imaging.Center, imaging.CatmullRom).Pix
	values := make([]float32, 0, side*side*3)
	for pixel := range slices.Chunk(rgba, 4) {
		for c := range 3 {
			values = append(values, (float32(pixel[c])/255-mean[c])/deviation[c])
		}
	}
	return tensor.From(values, 1, side, side, 3).Permute(0, 3, 1, 2), nil // an input may have any strides
}
