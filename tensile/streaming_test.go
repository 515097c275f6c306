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
