package onnx_test

import (
	"math"
	"slices"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile/tensor"
)

// sampler compiles a case, and returns a function that runs it.
func sampler(t *testing.T, dev *hipgo.Device, line string) func() []float64 {
	b, in := parseCase(t, line+" => 0").build(fixedShapes)
	p, err := compile(t, b, dev)
	must(t, err)
	return func() []float64 {
		out, err := p.Run(t.Context(), in)
		must(t, err)
		return elementsOf(t, out["y0"].(tensor.Tensor))
	}
}

func TestDistributions(t *testing.T) {
	for _, c := range []struct {
		line                      string
		mean, variance, low, high float64
	}{
		{"RandomUniform seed=1.0 shape=100,200 low=2.0 high=5.0:", 3.5, 0.75, 2, 5},
		{"RandomUniformLike seed=1.0: float16 0*20000", 0.5, 1.0 / 12, 0, 0.9996},
		{"RandomNormal seed=1.0 shape=20000 mean=3.0 scale=2.0:", 3, 4, -9, 15},
		{"Bernoulli seed=1.0: 0.25*20000", 0.25, 0.1875, 0, 1},
		{"Multinomial seed=1.0 sample_size=20000: (1,4) 0 -inf 1.098612 -inf", 1.5, 0.75, 0, 2},
		{"Dropout seed=1: 3*20000; () 0.25; bool() 1", 3, 3, 0, 4},
	} {
		draws := sampler(t, hipgo.Host(), c.line)()
		var mean, variance float64
		for _, x := range draws {
			mean, variance = mean+x/float64(len(draws)), variance+(x-c.mean)*(x-c.mean)/float64(len(draws))
		}
		// About five standard errors.
		if math.Abs(mean-c.mean) > 0.035*math.Sqrt(c.variance) || math.Abs(variance/c.variance-1) > 0.05 {
			t.Errorf("%s has mean %v and variance %v, want %v and %v", c.line, mean, variance, c.mean, c.variance)
		}
		if slices.Min(draws) < c.low || slices.Max(draws) > c.high {
			t.Errorf("%s ranges from %v to %v", c.line, slices.Min(draws), slices.Max(draws))
		}
	}
}

func TestSeeds(t *testing.T) {
	const seeded, unseeded = "RandomUniform seed=7.0 shape=9:", "RandomUniform shape=9:"
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		here, onCPU := sampler(t, dev, seeded), sampler(t, hipgo.Host(), seeded)
		var last []float64
		for run := range 4 {
			got, want := here(), onCPU()
			if !slices.Equal(got, want) || slices.Equal(got, last) {
				t.Fatalf("run %d gives %v after %v, and on the CPU %v", run, got, last, want)
			}
			last = got
		}
		if a, b := sampler(t, dev, unseeded)(), sampler(t, dev, unseeded)(); slices.Equal(a, b) {
			t.Errorf("two programs without a seed both give %v", a)
		}
	})
}
