package gonumblas

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
)

// A border is the smallest call of some methods that goes to shale.
type border struct {
	methods string // a regular expression
	sizes   []int
	steps   []int // each operand's leading dimension, or 1 for a vector
}

func borders() []border {
	root := func(least int, degree float64) int { return int(math.Ceil(math.Pow(float64(least), 1/degree) - 1e-9)) }
	up, l2, l3, half := root(leastUpdate, 2), root(leastLevel2, 2), root(leastLevel3, 3), root(leastHalf, 3)
	return []border{
		{"axpy|dot[uc]?|scal", []int{leastStream}, []int{1, 1}},
		{"swap|asum|nrm2|rot", []int{leastVector}, []int{1, 1}},
		{"axpy|dot[uc]?|scal|swap|asum|nrm2|rot", []int{leastShort}, []int{1, 1}},
		{"gemv", []int{l2, l2}, []int{l2, 1, 1}},
		{"ger[uc]?|syr2|her2", []int{up, up}, []int{1, 1, up}},
		{"syr|her", []int{up}, []int{1, up}},
		{"symv|hemv|trmv|trsv", []int{l2}, []int{l2, 1, 1}},
		{"gemm|trmm|trsm", []int{l3, l3, l3}, []int{l3, l3, l3}},
		{"(syr|her)2?k|symm|hemm", []int{half, half}, []int{half, half, half}},
	}
}

// operands hold memory for each argument of a method, so that no collection runs beside a call.
type operands map[int]reflect.Value

// fill returns length random elements in argument i's memory.
func (o operands) fill(r *rand.Rand, t reflect.Type, i, length int) reflect.Value {
	const period = 97
	if !o[i].IsValid() || o[i].Len() < length {
		o[i] = reflect.MakeSlice(t, 2*length+period, 2*length+period)
	}
	for e := range period {
		o[i].Index(e).Set(randomNumber(r, t.Elem()))
	}
	for filled := period; filled < length; filled *= 2 {
		reflect.Copy(o[i].Slice(filled, length), o[i].Slice(0, filled))
	}
	return o[i]
}

// arguments returns those of a method, in a shape that differs for each shift.
func (c border) arguments(method reflect.Type, memory operands, shift int) (args []reflect.Value) {
	r, sizes, steps := rand.New(rand.NewPCG(1, 1)), c.sizes, c.steps
	for t := range method.Ins() {
		v := reflect.New(t).Elem()
		switch v.Interface().(type) {
		case blas.Transpose:
			v.SetUint(uint64(blas.NoTrans))
		case blas.Uplo:
			v.SetUint(uint64(blas.Lower))
		case blas.Diag:
			v.SetUint(uint64(blas.NonUnit))
		case blas.Side:
			v.SetUint(uint64(blas.Left))
		case int:
			n, shifts := 0, slices.Max(c.steps) == 1
			if len(args) > 0 && args[len(args)-1].Kind() == reflect.Slice {
				n, shifts, steps = steps[0], steps[0] > 1, steps[1:]
			} else {
				n, sizes = sizes[0], sizes[1:]
			}
			if v.SetInt(int64(n)); shifts {
				v.SetInt(int64(n + shift))
			}
		case float32, float64, complex64, complex128:
			v = randomNumber(r, t)
		default:
			v = memory.fill(r, t, len(args), c.sizes[0]*steps[0]+shift*min(c.sizes[0], steps[0]))
		}
		args = append(args, v)
	}
	return args
}

// BenchmarkShortcut gives the adapter's median speed over gonum's at the smallest
// call that goes to shale, for a shape that is new and for one that is known.
//
//	go test -run '^$' -bench Shortcut -benchtime 7x
func BenchmarkShortcut(b *testing.B) {
	ours, theirs := reflect.ValueOf(Implementation{}), reflect.ValueOf(gonum.Implementation{})
	for _, c := range borders() {
		for method := range ours.Type().Methods() {
			if !regexp.MustCompile("^([SDCZ]|Sc|Dz)(" + c.methods + ")$").MatchString(method.Name) {
				continue
			}
			b.Run(fmt.Sprint(method.Name, "/", c.sizes[0]), func(b *testing.B) {
				shift, memory := 0, operands{}
				timed := func(im reflect.Value) float64 {
					call := im.MethodByName(method.Name)
					args, start := c.arguments(call.Type(), memory, shift), time.Now()
					call.Call(args)
					return time.Since(start).Seconds()
				}
				speeds := map[string][]float64{}
				for ; b.Loop(); shift++ {
					for _, unit := range []string{"x-new", "x-known"} {
						speeds[unit] = append(speeds[unit], timed(theirs)/timed(ours))
					}
				}
				b.ReportMetric(0, "ns/op")
				for unit, s := range speeds {
					slices.Sort(s)
					b.ReportMetric(s[len(s)/2], unit)
				}
			})
		}
	}
}
