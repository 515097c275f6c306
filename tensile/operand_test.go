package tensile_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// An input is a problem's input, and where its data comes from.
type input struct {
	layout  tensor.Layout
	source  problem.Source
	fill    fill // nil: anything
	inPlace bool // it is the memory of output 0
}

func memory(layouts ...tensor.Layout) []input {
	var inputs []input
	for _, l := range layouts {
		inputs = append(inputs, input{layout: l})
	}
	return inputs
}

func scalar(t tensor.DType) input { return input{layout: dense(t), source: problem.Scalar} }

func position(l tensor.Layout, base int) input {
	return input{layout: l, source: problem.Position, fill: oneOf(float64(base))}
}

func declared(inputs []input) []problem.Input {
	var list []problem.Input
	for _, in := range inputs {
		list = append(list, problem.Input{Layout: in.layout, Source: in.source})
	}
	return list
}

type output struct {
	layout tensor.Layout
	value  formula
}

func declaredOutputs(outputs []output) []problem.Output {
	var list []problem.Output
	for _, out := range outputs {
		list = append(list, problem.Output{Layout: out.layout, Value: out.value.expr})
	}
	return list
}

// An epilogue makes a formula and its inputs, for sums of type t that are stored in out.
type epilogue func(t tensor.DType, out tensor.Layout) (formula, []input)

func (e epilogue) resolve(t tensor.DType, out tensor.Layout) (problem.Epilogue, formula, []input) {
	if e == nil {
		return problem.Epilogue{}, result(0, t), nil
	}
	f, inputs := e(t.Compute(), out)
	return problem.Epilogue{Value: f.expr, Inputs: declared(inputs)}, f, inputs
}

// An operand is one argument of a trial.
type operand struct {
	input
	shape, strides []int
	origin         int
	pack           func(*tensile.Handle) (*tensile.Packed, error) // unless nil, makes the argument
	before         []byte                                         // the memory, with poison wherever no element lies
	value          complex128                                     // of a scalar or a position
	want           []number                                       // an output's, by place in memory
	written        []bool
}

func (o *operand) tensor() tensor.Tensor { return tensor.View(hipgo.SpanOf(o.before), o.layout) }

// place returns where the element at index lies, broadcasting as NumPy does.
func (o *operand) place(index []int) int {
	place := o.origin
	for axis, i := range index[len(index)-len(o.shape):] {
		if o.shape[axis] != 1 {
			place += i * o.strides[axis]
		}
	}
	return place
}

func (o *operand) at(index []int) number {
	switch o.source {
	case problem.Scalar:
		return number{x: o.value}
	case problem.Position:
		return number{x: o.value + complex(float64(o.place(index)-o.origin), 0)}
	}
	return number{x: get(o.layout.DType(), o.before, o.place(index))}
}

func (o *operand) expect(index []int, n number) {
	place := o.place(index)
	o.want[place], o.written[place] = converted(n, o.layout.DType()), true
}

// read sets args to each input's element at index.
func read(args []number, inputs []*operand, index []int) []number {
	args = args[:0]
	for _, in := range inputs {
		args = append(args, in.at(index))
	}
	return args
}

// A trial is the arguments of one run, and what it must leave in them.
type trial struct {
	random   *rand.Rand
	whole    bool
	operands []*operand
}

func (t *trial) add(in input) *operand {
	l := in.layout
	o := &operand{input: in, shape: l.Shape(), strides: l.Strides()}
	for axis, size := range o.shape {
		o.origin += max(-o.strides[axis]*(size-1), 0)
	}
	if in.source == problem.Memory {
		o.before = poison(l.DType(), l.Extent())
	}
	t.operands = append(t.operands, o)
	return o
}

func (t *trial) output(l tensor.Layout) *operand {
	o := t.add(input{layout: l})
	count := len(o.before) / l.DType().Size()
	o.want, o.written = make([]number, count), make([]bool, count)
	return o
}

func (t *trial) input(in input) *operand {
	o, dtype, draw := t.add(in), in.layout.DType(), in.fill
	if draw == nil {
		draw = anything
	}
	if in.source != problem.Memory {
		o.value = nearest(dtype, draw(t.random, dtype, t.whole))
		return o
	}
	for index := range indices(o.shape) {
		put(dtype, o.before, o.place(index), draw(t.random, dtype, t.whole))
	}
	if in.inPlace {
		t.operands[0].before = o.before
	}
	return o
}

func (t *trial) inputs(inputs []input) []*operand {
	var list []*operand
	for _, in := range inputs {
		list = append(list, t.input(in))
	}
	return list
}

// excess returns how many times its slack got lies from want.
func excess(got, want, slack float64) float64 {
	switch {
	case got == want || math.IsNaN(got) && math.IsNaN(want):
		return 0
	case math.IsNaN(got-want) || math.IsInf(got-want, 0) || !(slack > 0):
		return math.Inf(1)
	}
	return math.Abs(got-want) / slack
}

// verdict says what is wrong with the memory that a run left, if anything.
func (o *operand) verdict(after []byte) error {
	if o.want == nil {
		if !bytes.Equal(after, o.before) {
			return fmt.Errorf("the input %v was changed", o.layout)
		}
		return nil
	}
	t := o.layout.DType()
	wrong, worst, worstExcess := 0, 0, 0.0
	for place, want := range o.want {
		if from, to := place*t.Size(), (place+1)*t.Size(); !o.written[place] {
			if !bytes.Equal(after[from:to], o.before[from:to]) {
				return fmt.Errorf("%v was written in the gap at element %d of %v", get(t, after, place), place, o.layout)
			}
			continue
		}
		got := get(t, after, place)
		if e := max(excess(real(got), real(want.x), want.slack), excess(imag(got), imag(want.x), want.slack)); e > 1 {
			if wrong++; e > worstExcess {
				worst, worstExcess = place, e
			}
		}
	}
	if wrong == 0 {
		return nil
	}
	return fmt.Errorf("%d elements of %v are wrong; at %v got %v, want %v ± %.3g",
		wrong, o.layout, o.indexOf(worst), get(t, after, worst), o.want[worst].x, o.want[worst].slack)
}

func (o *operand) indexOf(place int) []int {
	for index := range indices(o.shape) {
		if o.place(index) == place {
			return slices.Clone(index)
		}
	}
	return nil
}
