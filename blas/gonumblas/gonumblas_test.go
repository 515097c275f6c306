package gonumblas

import (
	"fmt"
	"math/cmplx"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
)

// randomArgument returns a value of type t that is now and then illegal.
func randomArgument(r *rand.Rand, t reflect.Type, last reflect.Type) reflect.Value {
	choose := func(choices ...any) reflect.Value { return reflect.ValueOf(choices[r.IntN(len(choices))]).Convert(t) }
	bad := r.IntN(25) == 0
	switch t {
	case reflect.TypeFor[blas.Transpose](), reflect.TypeFor[blas.Uplo](), reflect.TypeFor[blas.Diag](), reflect.TypeFor[blas.Side]():
		if bad {
			return choose('?')
		}
	}
	switch t {
	case reflect.TypeFor[blas.Transpose]():
		return choose(blas.NoTrans, blas.Trans, blas.ConjTrans)
	case reflect.TypeFor[blas.Uplo]():
		return choose(blas.Upper, blas.Lower)
	case reflect.TypeFor[blas.Diag]():
		return choose(blas.Unit, blas.NonUnit)
	case reflect.TypeFor[blas.Side]():
		return choose(blas.Left, blas.Right)
	}
	value := reflect.New(t).Elem()
	switch t.Kind() {
	case reflect.Int:
		if bad {
			return choose(-1, 0, 1)
		} else if last != nil && last.Kind() == reflect.Slice { // an increment or a leading dimension
			return choose(5, 5, 6)
		}
		return choose(1, 3, 4)
	case reflect.Slice:
		length := 30
		if bad {
			length = r.IntN(20)
		}
		for range length {
			value = reflect.Append(value, randomNumber(r, t.Elem()))
		}
	case reflect.Struct:
		value.Field(0).SetInt(int64(r.IntN(4) - 2))
		for i := range 4 {
			value.Field(1).Index(i).Set(randomNumber(r, t.Field(1).Type.Elem()))
		}
	default:
		if r.IntN(5) > 0 {
			return randomNumber(r, t)
		}
	}
	return value
}

func randomNumber(r *rand.Rand, t reflect.Type) reflect.Value {
	x := (1 + r.Float64()) * float64(1-2*r.IntN(2))
	if t.Kind() == reflect.Complex64 || t.Kind() == reflect.Complex128 {
		return reflect.ValueOf(complex(x, r.Float64())).Convert(t)
	}
	return reflect.ValueOf(x).Convert(t)
}

func flatten(v reflect.Value) (numbers []complex128) {
	switch {
	case v.CanInt():
		return []complex128{complex(float64(v.Int()), 0)}
	case v.CanFloat():
		return []complex128{complex(v.Float(), 0)}
	case v.CanComplex():
		return []complex128{v.Complex()}
	case v.Kind() == reflect.Struct:
		return append(flatten(v.Field(0)), flatten(v.Field(1))...)
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
		for i := range v.Len() {
			numbers = append(numbers, flatten(v.Index(i))...)
		}
	}
	return numbers
}

// try calls a method with the arguments of a seed, and returns every number that it left or its panic.
func try(method reflect.Value, seed uint64) (numbers []complex128, panicked any) {
	r := rand.New(rand.NewPCG(seed, 1))
	var args []reflect.Value
	var last reflect.Type
	for t := range method.Type().Ins() {
		args, last = append(args, randomArgument(r, t, last)), t
	}
	defer func() { panicked = recover() }()
	for _, v := range append(method.Call(args), args...) {
		numbers = append(numbers, flatten(v)...)
	}
	return numbers, nil
}

// Every method, in all four types, gives gonum's results and gonum's panics.
func TestSameAsGonum(t *testing.T) {
	ours, theirs := reflect.ValueOf(Implementation{NoShortcut: true}), reflect.ValueOf(gonum.Implementation{})
	realGer := regexp.MustCompile(`^[SD]ger$`)
	for method := range ours.Type().Methods() {
		for seed := range uint64(60) {
			got, gotPanic := try(ours.MethodByName(method.Name), seed)
			want, wantPanic := try(theirs.MethodByName(method.Name), seed)
			if realGer.MatchString(method.Name) && slices.Contains(got, -1) {
				continue // gonum is wrong with a negative increment
			}
			near := func(a, b complex128) bool { return cmplx.Abs(a-b) <= 1e-4*max(cmplx.Abs(b), 1) }
			if fmt.Sprint(gotPanic) != fmt.Sprint(wantPanic) || !slices.EqualFunc(got, want, near) {
				t.Errorf("%s, seed %d: got %v, panic %v; want %v, panic %v", method.Name, seed, got, gotPanic, want, wantPanic)
				break
			}
		}
	}
}

func TestGerWithANegativeIncrement(t *testing.T) {
	a := make([]float64, 6)
	Implementation{}.Dger(3, 2, 1, []float64{1, 2, 3}, -1, []float64{10, 20}, 1, a, 2)
	if !slices.Equal(a, []float64{30, 60, 20, 40, 10, 20}) {
		t.Errorf("got %v", a)
	}
}

// gonum allows this, and its own packages rely on it.
func TestOutputMayBeAnInput(t *testing.T) {
	x := []float64{1, 2, 3}
	if (Implementation{NoShortcut: true}).Daxpy(3, 2, x, 1, x, 1); !slices.Equal(x, []float64{3, 6, 9}) {
		t.Errorf("got %v", x)
	}
}
