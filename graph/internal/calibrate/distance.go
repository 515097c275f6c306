package calibrate

import (
	"math"

	"github.com/shale-go/shale/graph/internal/fold"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Distance gathers how far a model's outputs are from the exact ones.
type Distance map[string]*spread

type spread struct {
	noise, count, mean, squares float64
	labels                      bool // it is not of floats, and noise counts the elements that differ
}

// Add takes in an output of one run. One whose size depends on data may be incomparable, and then counts as a changed label.
func (d Distance) Add(name string, got, want tensor.Value) {
	if wanted, ok := want.(tensor.Sequence); ok {
		given, _ := got.(tensor.Sequence)
		for i := range min(len(given), len(wanted)) {
			d.Add(name, given[i], wanted[i])
		}
		return
	}
	x, y := numbersOf(got), numbersOf(want)
	sizes := d.of("\x00"+name, true)
	if sizes.count++; len(x) != len(y) {
		sizes.noise++
		return
	}
	if len(y) == 0 {
		return
	}
	s := d.of(name, !want.(tensor.Tensor).DType().IsFloat())
	for i, exact := range y {
		if s.labels {
			s.count++
			s.noise += min(math.Abs(x[i]-exact), 1)
		} else if !math.IsNaN(exact) && !math.IsInf(exact, 0) {
			away := exact - s.mean
			s.count++
			s.mean += away / s.count
			s.noise, s.squares = s.noise+(x[i]-exact)*(x[i]-exact), s.squares+away*(exact-s.mean)
		}
	}
}

func (d Distance) of(name string, labels bool) *spread {
	if d[name] == nil {
		d[name] = &spread{labels: labels}
	}
	return d[name]
}

// Worst returns the largest root mean square of an output's error, over its standard deviation.
// Where no floats could be compared, it returns the largest share of an output's elements that differ.
func (d Distance) Worst() float64 {
	worst, changed, floats := 0.0, 0.0, false
	for _, s := range d {
		if s.labels {
			changed = max(changed, s.noise/s.count)
			continue
		}
		signal := s.squares
		if signal == 0 { // it has one value
			signal = s.count * s.mean * s.mean
		}
		worst, floats = max(worst, ratio(s.noise, signal)), true
	}
	if !floats {
		return changed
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

func numbersOf(v tensor.Value) []float64 {
	t, ok := v.(tensor.Tensor)
	if !ok {
		return nil
	}
	floats, _ := fold.Floats(t) // a run's outputs are on the host
	return floats
}
