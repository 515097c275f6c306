package dnn

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// collapse drops a path's repeats, and then its blanks.
func collapse(path []int, blank int) []int {
	return slices.DeleteFunc(slices.Compact(slices.Clone(path)), func(class int) bool { return class == blank })
}

// ctcByEveryPath is the definition of the loss. probability takes a step and a class.
func ctcByEveryPath(probability func(int, int) float64, steps, classes, blank int, labels []int) float64 {
	total := 0.0
	for path := range indices(slices.Repeat([]int{classes}, steps)) {
		if slices.Equal(collapse(path, blank), labels) {
			product := 1.0
			for step, class := range path {
				product *= probability(step, class)
			}
			total += product
		}
	}
	return -math.Log(total)
}

// ctcByPrefixes is for longer sequences. It keeps the probability of each prefix of
// the labels, by whether its path ends in a blank.
func ctcByPrefixes(probability func(int, int) float64, steps, _, blank int, labels []int) float64 {
	closed, open := make([]float64, len(labels)+1), make([]float64, len(labels)+1)
	closed[0] = 1
	for step := range steps {
		for n := len(labels); n >= 0; n-- {
			if closed[n] = (closed[n] + open[n]) * probability(step, blank); n == 0 {
				break
			}
			if open[n] += closed[n-1]; n > 1 && labels[n-1] != labels[n-2] {
				open[n] += open[n-1]
			}
			open[n] *= probability(step, labels[n-1])
		}
	}
	return -math.Log(closed[len(labels)] + open[len(labels)])
}

// integers uploads rows, padded with a value that no kernel should follow.
func integers[T int32 | int64](b bench, rows [][]int, shape ...int) tensor.Tensor {
	l := tensor.Dense(tensor.DTypeOf[T](), shape...)
	memory := slices.Repeat([]T{-1 << 30}, l.Len())
	for i, row := range rows {
		for j, x := range row {
			memory[i*l.Dim(-1)+j] = T(x)
		}
	}
	return tensor.View(hiptest.Upload(b, b.dev, memory), l)
}

// ctcTargets returns arguments with the labels and lengths set.
func ctcTargets(b bench, lengths []int, labels [][]int) CTCArgs {
	var counts []int
	for _, row := range labels {
		counts = append(counts, len(row))
	}
	return CTCArgs{
		Labels:       integers[int64](b, labels, len(labels), slices.Max(counts)),
		Lengths:      integers[int32](b, [][]int{lengths}, len(lengths)),
		LabelLengths: integers[int32](b, [][]int{counts}, len(counts)),
	}
}

func (a *CTCArgs) desc(blank int) CTCDesc {
	return CTCDesc{
		X: a.X.Layout, Labels: a.Labels.Layout, Lengths: a.Lengths.Layout, LabelLengths: a.LabelLengths.Layout,
		Blank: blank, Loss: a.Loss.Layout, DX: a.DX.Layout,
	}
}

type ctcOracle func(probability func(step, class int) float64, steps, classes, blank int, labels []int) float64

// checkCTC compares the gradient with finite differences at every so many steps.
func checkCTC(b bench, oracle ctcOracle, classes, blank int, lengths []int, labels [][]int, every int) {
	shape := []int{slices.Max(lengths), len(lengths), classes}
	x, dx, loss := b.random(b.layout(shape...)), b.random(b.layout(shape...)), b.random(tensor.Dense(f32, len(lengths)))
	logits := newGrid(shape...)
	for at := range indices(shape) {
		if at[0] >= lengths[at[1]] {
			x.memory[x.offset(at)] = float32(math.NaN())
		} else if at[0] == 1 && at[2] == 1 {
			x.memory[x.offset(at)] = float32(math.Inf(-1))
		}
		logits.data[logits.place(at)] = x.at(at)
	}
	lossOf := func(sequence int) float64 {
		p := newGrid(lengths[sequence], classes)
		for step := range lengths[sequence] {
			row, total := p.data[step*classes:][:classes], 0.0
			for class := range row {
				row[class] = math.Exp(logits.of(step, sequence, class))
				total += row[class]
			}
			for class := range row {
				row[class] /= total
			}
		}
		return oracle(func(step, class int) float64 { return p.data[step*classes+class] }, lengths[sequence], classes, blank, labels[sequence])
	}
	args := ctcTargets(b, lengths, labels)
	args.X, args.Loss = b.upload(x.Layout, x.memory).Tensor, loss.Tensor
	for _, args.DX = range []tensor.Tensor{{}, dx.Tensor} {
		plan, err := NewCTC(b.dev, args.desc(blank))
		check(b, err)
		b.run(func() error { return plan.Forward(b.h, args) })
		b.expect("loss", loss, 1e-5, func(at []int) float64 { return lossOf(at[0]) })
	}
	got := array{dx.Tensor, hiptest.Download[float32](b, b.h.Stream(), dx.Span())}
	b.expect("gradient", dx, 2e-5, func(at []int) float64 {
		switch {
		case at[0] >= lengths[at[1]]:
			return 0
		case at[0]%every != 0:
			return got.at(at)
		case math.IsInf(lossOf(at[1]), 1):
			return 0
		}
		return centralDifference(func() float64 { return lossOf(at[1]) }, &logits.data[logits.place(at)])
	})
}

func TestCTC(t *testing.T) {
	eachDevice(t, func(b bench) {
		labels := [][]int{{1, 2, 1}, {1, 1}, {2, 2}, {}, {}, {1}, {2}, {2, 1, 2, 1}}
		checkCTC(b, ctcByEveryPath, 3, 0, []int{5, 3, 2, 4, 0, 0, 1, 4}, labels, 1)
		if b.dev.Target().IsGPU() && testing.Short() {
			return
		}
		checkCTC(b, ctcByEveryPath, 2, 1, []int{3}, [][]int{{}}, 1)
		// The loss nears 500, where float32 is spaced by 3e-5. The gradient must not inherit that.
		long := [][]int{b.list(135, 0, 1, 2, 3), b.list(20, 0, 3)}
		checkCTC(b, ctcByPrefixes, 5, 4, []int{200, 45}, long, 33)
	})
}

func TestCTCChecksItsData(t *testing.T) {
	eachDevice(t, func(b bench) {
		if b.dev.Target().IsGPU() && testing.Short() && b.dev.Target().WarpSize == 64 {
			b.Skip("one GPU is enough")
		}
		for text, args := range map[string]CTCArgs{
			"Lengths: index out of range: 4": ctcTargets(b, []int{3, 4}, [][]int{{1}, {1}}),
			"Labels: index out of range: 3":  ctcTargets(b, []int{3, 3}, [][]int{{1}, {3}}),
			"Labels: index out of range: -1": ctcTargets(b, []int{3, 3}, [][]int{{-1}, {1}}),
			"must not hold the blank":        ctcTargets(b, []int{3, 3}, [][]int{{1}, {0}}),
			"LabelLengths: index out of range: 2": {
				Labels:  integers[int64](b, [][]int{{1}, {1}}, 2, 1),
				Lengths: integers[int32](b, [][]int{{3, 3}}, 2), LabelLengths: integers[int32](b, [][]int{{1, 2}}, 2),
			},
		} {
			args.X, args.Loss = b.random(tensor.Dense(f32, 3, 2, 3)).Tensor, b.random(tensor.Dense(f32, 2)).Tensor
			plan, err := NewCTC(b.dev, args.desc(0))
			check(b, err)
			wantError(b.T, cmp.Or(plan.Forward(b.h, args), b.h.Sync()), tensile.ErrIndex, text)
		}
	})
}

func TestCTCRefusesDescriptions(t *testing.T) {
	for _, c := range []struct {
		change func(*CTCDesc)
		kind   error
		text   string
	}{
		{func(d *CTCDesc) { d.Blank = 4 }, ErrInvalid, "Blank"},
		{func(d *CTCDesc) { d.Labels = d.Lengths }, tensor.ErrShape, "Labels"},
		{func(d *CTCDesc) { d.Lengths = d.Loss }, tensor.ErrDType, "Lengths"},
		{func(d *CTCDesc) { d.DX = d.Loss }, tensor.ErrShape, "DX"},
		{func(d *CTCDesc) { d.Loss = tensor.Dense(tensor.Float64, 2) }, tensor.ErrDType, "Loss"},
	} {
		lengths := tensor.Dense(tensor.Int32, 2)
		d := CTCDesc{X: tensor.Dense(f32, 3, 2, 4), Labels: tensor.Dense(tensor.Int32, 2, 1), Lengths: lengths, LabelLengths: lengths, Loss: tensor.Dense(f32, 2)}
		c.change(&d)
		_, err := NewCTC(nil, d)
		wantError(t, err, c.kind, c.text)
	}
}
