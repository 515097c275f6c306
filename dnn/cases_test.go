package dnn

import (
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A primitiveCase is a description with its oracle. Running it checks every output against
// the oracle, every gradient against the oracle's finite differences, and that runs do not
// allocate. Tensors are matched by the names of their fields: X in the description is X in
// the arguments, and its gradient is DX.
type primitiveCase struct {
	name    string
	layouts map[string]tensor.Layout
	result  string   // the output that gradients come from; none for a case that only runs forward
	inputs  []string // the tensors that have gradients
	oracle  func(in grids) (out grids)
	plan    func(b bench, tensors map[string]tensor.Tensor) (forward, backward func() error)
}

type twoWay[Args any] interface {
	Forward(*tensile.Handle, Args) error
	Backward(*tensile.Handle, Args) error
}

// fields yields each field of type T in a struct, and in the structs that it holds or points to.
func fields[T any](v reflect.Value, yield func(name string, field *T)) {
	for field, value := range v.Fields() {
		if value = reflect.Indirect(value); !field.IsExported() || value.Kind() != reflect.Struct {
			continue
		}
		if found, ok := value.Addr().Interface().(*T); ok {
			yield(field.Name, found)
		} else {
			fields(value, yield)
		}
	}
}

func newCase[Desc, Args any, Plan twoWay[Args]](name string, newPlan func(*hipgo.Device, Desc, ...tensile.Option) (Plan, error),
	desc Desc, args Args, oracle func(grids) grids) primitiveCase {
	c := primitiveCase{name: name, layouts: map[string]tensor.Layout{}, result: "Y", oracle: oracle}
	fields(reflect.ValueOf(&desc).Elem(), func(name string, l *tensor.Layout) {
		if isSet(l) {
			c.layouts[name] = *l
		}
	})
	if _, ok := c.layouts["Y"]; !ok {
		c.result = "C"
	}
	fields(reflect.ValueOf(&args).Elem(), func(name string, _ *tensor.Tensor) {
		if l, ok := c.layouts[name[1:]]; ok && name[0] == 'D' {
			if c.layouts[name] = l; name[1:] != c.result && !slices.Contains(c.inputs, name[1:]) {
				c.inputs = append(c.inputs, name[1:])
			}
		}
	})
	c.plan = func(b bench, tensors map[string]tensor.Tensor) (forward, backward func() error) {
		fields(reflect.ValueOf(&args).Elem(), func(name string, t *tensor.Tensor) { *t = tensors[name] })
		plan, err := newPlan(b.dev, desc)
		check(b, err)
		return func() error { return plan.Forward(b.h, args) }, func() error { return plan.Backward(b.h, args) }
	}
	return c
}

func (c primitiveCase) forwardOnly() primitiveCase {
	c.inputs = nil
	return c
}

// An answer is some of the elements that a tensor must hold, by their place in row-major order.
type answer map[int]float64

func (c primitiveCase) solve(r *rand.Rand) (given grids, outputs, gradients map[string]answer) {
	given, outputs, gradients = grids{}, map[string]answer{}, map[string]answer{}
	for _, name := range slices.Sorted(maps.Keys(c.layouts)) {
		given[name] = tabulate(c.layouts[name].Shape(), draw(r))
	}
	if variance := given["RunningVariance"]; variance != nil {
		given["RunningVariance"] = tabulate(variance.shape, func(i []int) float64 { return math.Abs(variance.at(i)) })
	}
	for name, g := range c.oracle(given) {
		if given[name] != nil {
			outputs[name] = maps.Collect(slices.All(g.data))
		}
	}
	for _, name := range c.inputs {
		gradients["D"+name] = answer{}
		places := r.Perm(len(given[name].data))
		if testing.Short() {
			places = places[:min(len(places), 32)]
		}
		for _, place := range places {
			result := func() *grid { return c.oracle(given)[c.result] }
			gradients["D"+name][place] = difference(result, given["D"+c.result], &given[name].data[place])
		}
	}
	return given, outputs, gradients
}

// tolerances allow for rounding a result, and what Backward reads of Forward's, to each type.
var tolerances = map[tensor.DType]float64{tensor.Float64: 1e-7, f32: 2e-5, tensor.Float16: 3e-3, tensor.BFloat16: 2e-2}

func (b bench) expectAll(tensors map[string]tensor.Tensor, answers map[string]answer) {
	for name, want := range answers {
		t := tensors[name]
		got := b.get(t)
		for _, place := range slices.Sorted(maps.Keys(want)) {
			if !agrees(got[place], want[place], tolerances[t.DType()]) {
				b.Fatalf("%s, %v: element %d is %v, want %v", name, t.Layout, place, got[place], want[place])
			}
		}
	}
}

// runCases runs each case on each device. The simulator compiles slowly, so under
// -short it takes only the first so many, each at one warp width.
func runCases(t *testing.T, simulated int, cases []primitiveCase) {
	for i, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			given, outputs, gradients := c.solve(rand.New(rand.NewPCG(3, uint64(i))))
			eachDevice(t, func(b bench) {
				if target := b.dev.Target(); testing.Short() && target.Features.Has(hipgo.Simulated) && (i >= simulated || i%2 != target.WarpSize/64) {
					return
				}
				tensors := map[string]tensor.Tensor{}
				for name, l := range c.layouts {
					tensors[name] = b.put(l, given[name])
				}
				forward, backward := c.plan(b, tensors)
				check(b, forward())
				b.expectAll(tensors, outputs)
				if len(c.inputs) > 0 {
					check(b, backward())
					b.expectAll(tensors, gradients)
					b.run(backward)
				}
				b.run(forward)
			})
		})
	}
}

// A style is a type and an order of axes.
type style struct {
	name string
	t    tensor.DType
	lay  func(t tensor.DType, shape ...int) tensor.Layout
}

func (s style) of(shape ...int) tensor.Layout { return s.lay(s.t, shape...) }

// wide returns the dense layout that parameters have beside s.
func (s style) wide(shape ...int) tensor.Layout { return tensor.Dense(s.t.Compute(), shape...) }

// reversed has its axes in the opposite order, gaps, and a first axis that runs backwards.
func reversed(t tensor.DType, shape ...int) tensor.Layout {
	strides, stride := make([]int, len(shape)), -1
	for axis, size := range shape {
		strides[axis], stride = stride, max(stride, -stride)*(size+1)
	}
	return tensor.Strided(t, shape, strides)
}

var styles = []style{
	{"NHWC", f32, ChannelsLast},
	{"float16", tensor.Float16, tensor.Dense},
	{"NCHW", f32, tensor.Dense},
	{"bfloat16-NHWC", tensor.BFloat16, ChannelsLast},
	{"float64-reversed", tensor.Float64, reversed},
	{"float16-NHWC", tensor.Float16, ChannelsLast},
	{"bfloat16", tensor.BFloat16, tensor.Dense},
}

// inEachStyle makes each of so many variants in each style, or under -short in three.
// The first cases differ in both.
func inEachStyle(variants int, makeCase func(variant int, s style) primitiveCase) (cases []primitiveCase) {
	rounds := len(styles)
	if testing.Short() {
		rounds = 3
	}
	for round := range rounds {
		for variant := range variants {
			s := styles[(variant+2*round)%len(styles)]
			c := makeCase(variant, s)
			c.name += "-" + s.name
			cases = append(cases, c)
		}
	}
	return cases
}
