// Package picture turns PNG and JPEG files into the tensors that models take.
package picture

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/color"
	"os"

	"github.com/disintegration/imaging"

	"github.com/shale-go/shale/tensile/tensor"
)

// maxPixels bounds the memory that one decoded image takes.
const maxPixels = 1 << 28

// Options says how a pixel becomes numbers: (White*pixel/255 - Mean) / Std.
type Options struct {
	White     float64
	Mean, Std []float64 // one value, or one for each of the model's channels
	BGR       bool
}

// Load reads images as one batch of float32 or uint8. The shape is NCHW or NHWC,
// or for a single image CHW or HWC; a size of 0 leaves the choice to the first image.
func Load(paths []string, dtype tensor.DType, shape []int, o Options) (tensor.Tensor, error) {
	f, err := formatOf(shape)
	if err != nil {
		return tensor.Tensor{}, err
	}
	if len(shape) == 3 && len(paths) > 1 {
		return tensor.Tensor{}, fmt.Errorf("the model takes one image, not %d", len(paths))
	}
	for _, values := range [][]float64{o.Mean, o.Std} {
		if len(values) != 1 && len(values) != f.channels {
			return tensor.Tensor{}, fmt.Errorf("the mean and deviation need one value or one for each channel, "+
				"of which the model has %d, not %d", f.channels, len(values))
		}
	}

	var pixels []uint8
	for _, path := range paths {
		img, err := decode(path)
		if err != nil {
			return tensor.Tensor{}, err
		}
		f.width, f.height = cmp.Or(f.width, img.Bounds().Dx()), cmp.Or(f.height, img.Bounds().Dy())
		pixels = append(pixels, f.pixels(img, o.BGR)...)
	}

	full := []int{len(paths), f.channels, f.height, f.width}
	if f.channelsLast {
		full = []int{len(paths), f.height, f.width, f.channels}
	}
	full = full[len(full)-len(shape):]
	switch dtype {
	case tensor.Uint8:
		return tensor.From(pixels, full...), nil
	case tensor.Float32:
		values := make([]float32, len(pixels))
		for i, pixel := range pixels {
			c := f.channelAt(i)
			values[i] = float32((o.White*float64(pixel)/255 - o.Mean[c%len(o.Mean)]) / o.Std[c%len(o.Std)])
		}
		return tensor.From(values, full...), nil
	}
	return tensor.Tensor{}, fmt.Errorf("an image gives float32 or uint8, not %v: pass a .npy or .pb file", dtype)
}

// A format is how a model lays out one image.
type format struct {
	channels, height, width int
	channelsLast            bool
}

func formatOf(shape []int) (format, error) {
	if len(shape) == 3 || len(shape) == 4 {
		switch s := shape[len(shape)-3:]; {
		case s[0] == 1 || s[0] == 3:
			return format{channels: s[0], height: s[1], width: s[2]}, nil
		case s[2] == 1 || s[2] == 3:
			return format{height: s[0], width: s[1], channels: s[2], channelsLast: true}, nil
		}
	}
	return format{}, fmt.Errorf("an image needs a shape of NCHW or NHWC with 1 or 3 channels: " +
		"pass a .npy or .pb file, or size the channels with --dim")
}

// channelAt returns the channel of a batch's i-th element.
func (f format) channelAt(i int) int {
	if !f.channelsLast {
		i /= f.height * f.width
	}
	return i % f.channels
}

// pixels scales img to cover the format, crops its centre, and lays it on white.
func (f format) pixels(img image.Image, bgr bool) []uint8 {
	fitted := imaging.Fill(img, f.width, f.height, imaging.Center, imaging.CatmullRom)
	flat := imaging.Overlay(imaging.New(f.width, f.height, color.White), fitted, image.Point{}, 1)
	if f.channels == 1 {
		flat = imaging.Grayscale(flat)
	}
	area := f.width * f.height
	pixels := make([]uint8, f.channels*area)
	for i := range pixels {
		position, channel := i%area, f.channelAt(i)
		if f.channelsLast {
			position = i / f.channels
		}
		if bgr {
			channel = 2 - channel
		}
		pixels[i] = flat.Pix[4*position+channel]
	}
	return pixels
}

func decode(path string) (image.Image, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s is no PNG or JPEG image: %w", path, err)
	}
	if pixels := int64(size.Width) * int64(size.Height); pixels == 0 || pixels > maxPixels {
		return nil, fmt.Errorf("%s has %d pixels: want 1 to %d", path, pixels, maxPixels)
	}
	img, err := imaging.Decode(bytes.NewReader(data), imaging.AutoOrientation(true))
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return img, nil
}
