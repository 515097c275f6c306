package calibrate

import (
	"math"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Distance gathers how far a model's float outputs are from the exact ones.
type Distance map[string]*spread

type spread struct{ noise, count, mean, squares float64 }

// Add takes in an output of one run. A size that depends on data may make it incomparable.
func (d Distance) Add(name string, got, want tensor.Value) {
	x, y := floatsOf(got), floatsOf(want)
	if len(x) != len(y) {
		return
	}
	if d[name] == nil {
		d[name] = new(spread)
	}
	s := d[name]
	for i, exact := range y {
		if !math.IsNaN(exact) && !math.IsInf(exact, 0) {
			away := exact - s.mean
			s.count++
			s.mean += away / s.count
			s.noise, s.squares = s.noise+(x[i]-exact)*(x[i]-exact), s.squares+away*(exact-s.mean)
		}
	}
}

// Worst returns the largest root mean square of an output's error, over its standard deviation.
func (d Distance) Worst() (worst float64) {
	for _, s := range d {
		signal := s.squares
		if signal == 0 { // it has one value
			signal = s.count * s.mean * s.mean
		}
		worst = max(worst, ratio(s.noise, signal))
	}
	return worst
}

// ratio compares two sums of squares as their roots. It is finite, as JSON needs.
func ratio(noise, signal float64) float64 {
	if noise == 0 {
		return 0
	}
	if r := math.Sqrt(noise / signal); r <= math.MaxFloat32 {
		return r
	}
	return math.MaxFloat32
}

func floatsOf(v tensor.Value) []float64 {
	t, ok := v.(tensor.Tensor)
	if !ok || !t.DType().IsFloat() {
		return nil
	}
	floats := make([]float64, t.Len())
	_ = tensile.Copy(nil, tensor.From(floats).Reshape(t.Shape()...), t) // the shapes agree, and both are on the host
	return floats
}
