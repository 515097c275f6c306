package host

import (
	"fmt"
	"math"

	"github.com/shale-go/shale/tensile/tensor"
)

// Regions pools rectangles of images to a fixed size.
//
// Arguments: float32 or float64 images [batch, height, width, channels], float64
// rectangles [n, 4] of left, top, right and bottom, and the image of each, which must exist.
// Result: [n, height, width, channels].
type Regions struct {
	Scale float64 // from a rectangle's units to pixels

	// These are for Align.
	HalfPixel bool // a pixel's centre is at 0.5
	Largest   bool // it takes the largest weighted pixel, and not the mean
	Samples   int  // along each axis of a bin; 0 means one for each pixel
}

// A tap is a pixel along one axis, and its share of a bin.
type tap struct {
	at     int
	weight float64
}

// maxSamples bounds the work for a rectangle that is absurdly large.
const maxSamples = 1 << 12

// Align is RoIAlign, which samples each bin by bilinear interpolation.
func (r Regions) Align(pace Pace, in, out []tensor.Tensor) error {
	return pool(pace, in, out, r.Largest, func(taps []tap, start, end float64, bin, bins, pixels int) ([]tap, error) {
		start, size := start*r.Scale-0.5, (end-start)*r.Scale
		if !r.HalfPixel {
			start, size = start+0.5, max(size, 1)
		}
		size /= float64(bins)
		samples := float64(r.Samples)
		if r.Samples == 0 {
			samples = math.Ceil(float64(float32(size)))
		}
		if !(samples <= maxSamples) {
			return nil, fmt.Errorf("%w: a region needs %v samples along a bin; the limit is %d", tensor.ErrShape, samples, maxSamples)
		}
		for i := 0.0; i < samples && pixels > 0; i++ {
			x, share := start+(float64(bin)+(i+0.5)/samples)*size, 1/samples
			if r.Largest {
				share = 1
			}
			if !(x >= -1 && x <= float64(pixels)) {
				x, share = 0, 0
			}
			whole, part := math.Modf(min(max(x, 0), float64(pixels-1)))
			taps = append(taps, tap{int(whole), (1 - part) * share}, tap{min(int(whole)+1, pixels-1), part * share})
		}
		return taps, nil
	})
}

// Max is RoIPool, which rounds each bin to whole pixels and takes their largest.
func (r Regions) Max(pace Pace, in, out []tensor.Tensor) error {
	return pool(pace, in, out, true, func(taps []tap, start, end float64, bin, bins, pixels int) ([]tap, error) {
		start = math.Round(start * r.Scale)
		size := max(math.Round(end*r.Scale)-start+1, 1)
		first, last := math.Floor(float64(bin)*size/float64(bins)), math.Ceil(float64(bin+1)*size/float64(bins))
		for x := max(start+first, 0); x < min(start+last, float64(pixels)); x++ {
			taps = append(taps, tap{int(x), 1})
		}
		return taps, nil
	})
}

// A sampler appends the taps of one of the bins that divide start to end, on an axis of so many pixels.
type sampler func(taps []tap, start, end float64, bin, bins, pixels int) ([]tap, error)

func pool(pace Pace, in, out []tensor.Tensor, largest bool, sample sampler) error {
	if in[0].DType() == tensor.Float64 {
		return poolAs[float64](pace, in, out, largest, sample)
	}
	return poolAs[float32](pace, in, out, largest, sample)
}

func poolAs[T float32 | float64](pace Pace, in, out []tensor.Tensor, largest bool, sample sampler) (err error) {
	images, edges, result := elements[T](in[0]), elements[float64](in[1]), elements[T](out[0])
	height, width, channels := in[0].Dim(1), in[0].Dim(2), in[0].Dim(3)
	down, across := out[0].Dim(1), out[0].Dim(2)
	var rows, columns []tap
	for i, image := range elements[int64](in[2]) {
		pixels, edge := images[int(image)*height*width*channels:], edges[4*i:]
		for bin := range down * across {
			if rows, err = sample(rows[:0], edge[1], edge[3], bin/across, down, height); err != nil {
				return err
			}
			if columns, err = sample(columns[:0], edge[0], edge[2], bin%across, across, width); err != nil {
				return err
			}
			totals := result[(i*down*across+bin)*channels:][:channels]
			clear(totals)
			pace(1 + len(rows) + len(columns))
			for j, row := range rows {
				pace(len(columns) * channels)
				for k, column := range columns {
					pixel := pixels[(row.at*width+column.at)*channels:]
					accumulate(totals, pixel, T(row.weight*column.weight), largest && j+k > 0)
				}
			}
		}
	}
	return nil
}

func accumulate[T float32 | float64](totals, pixel []T, weight T, largest bool) {
	pixel = pixel[:len(totals)]
	if largest {
		for c, x := range pixel {
			totals[c] = max(totals[c], weight*x)
		}
		return
	}
	for c, x := range pixel {
		totals[c] += weight * x
	}
}
