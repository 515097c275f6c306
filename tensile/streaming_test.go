package tensile_test

import (
	"slices"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Outputs larger than the last cache are written by other instructions, where they are
// aligned. The tables of cases have nothing so large.
func TestOutputsBeyondTheCaches(t *testing.T) {
	const cols, period = 1024, 251
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		if target := dev.Target(); target.IsGPU() || target.Arch == "portable" {
			t.Skip("only generated CPU code streams")
		}
		bytes := min(max(dev.Target().L3, 8<<20), 64<<20)
		buffer, err := dev.Alloc(bytes + 64)
		must(t, err)
		defer buffer.Close()
		x, back := make([]float32, bytes/2), make([]float32, bytes/2)
		for i := range x {
			x[i] = float32(i % period)
		}
		for _, c := range []struct {
			t      tensor.DType
			offset int
			laid   style
		}{{f32, 0, plain}, {f32, 4, plain}, {f16, 0, plain}, {bf16, 0, plain}, {f32, 0, transposed}} {
			rows := bytes / c.t.Size() / cols
			span, err := buffer.Span().Slice(c.offset, bytes)
			must(t, err)
			y := tensor.View(span, c.laid(dense(c.t, rows, cols)))
			must(t, tensile.Copy(newHandle(t, dev), y, tensor.From(x[:y.Len()], rows, cols)))
			clear(back)
			must(t, tensile.Copy(nil, tensor.From(back[:y.Len()], rows, cols), y))
			if !slices.Equal(back[:y.Len()], x[:y.Len()]) {
				t.Errorf("%v at offset %d came back changed", y.Layout, c.offset)
			}
		}

		// A window of one tap is a copy too.
		span, err := buffer.Span().Slice(0, bytes)
		must(t, err)
		y := tensor.View(span, dense(f32, 1, bytes/4/cols, cols))
		k, err := tensile.Plan(dev, problem.Window{Y: y.Layout, X: y.Layout, Op: problem.Largest, Slides: []problem.Slide{{Taps: 1}}})
		must(t, err)
		must(t, k.Run(newHandle(t, dev), tensile.Memory(span), tensile.Memory(tensor.From(x[1:]).Span())))
		must(t, tensile.Copy(nil, tensor.From(back[:y.Len()], y.Shape()...), y))
		if !slices.Equal(back[:y.Len()], x[1:][:y.Len()]) {
			t.Error("a window's output came back changed")
		}
	})
}

// Long rows of a large input go through their passes singly, and short ones overlap.
func TestRowsBeyondTheCaches(t *testing.T) {
	const period = 251
	dev, err := hipgo.Open("cpu")
	must(t, err)
	defer dev.Close()
	x := make([]float32, min(max(dev.Target().L3, 8<<20), 64<<20)/4+8192)
	y := make([]float32, len(x))
	for i := range x {
		x[i] = float32(i % period)
	}
	for _, cols := range []int{1000, 4112} {
		l, value := dense(f32, len(x)/cols, cols), arg(0, f32)
		k, err := tensile.Plan(dev, reduction("", 1, memory(l), []pass{{problem.Sum, value}}, output{l, sub(value, result(0, f32))}).problem)
		must(t, err)
		must(t, k.Run(nil, tensile.Memory(hipgo.SpanOf(y)), tensile.Memory(hipgo.SpanOf(x))))
		for first := 0; first < l.Len(); first += cols {
			var sum float32
			for _, v := range x[first:][:cols] {
				sum += v
			}
			for i := first; i < first+cols; i++ {
				if y[i] != x[i]-sum {
					t.Fatalf("rows of %d: element %d is %v, want %v", cols, i, y[i], x[i]-sum)
				}
			}
		}
	}
}
