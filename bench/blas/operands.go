package main

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"reflect"
	"unsafe"

	"github.com/shale-go/shale/blas"
)

// operands are the memory that all cases of one type share.
type operands interface {
	// reset prepares them for a case.
	reset(c *benchCase)
	// isRight reports whether C holds the result of one run.
	isRight(c *benchCase) bool
	pointers() (a, b, c unsafe.Pointer)
	shale(c *benchCase) func(times int)
}

type slicesOf[T blas.Number] struct{ random, a, b, c []T }

func convert[T blas.Number](z complex128) (x T) {
	if v := reflect.ValueOf(&x).Elem(); v.CanComplex() {
		v.SetComplex(z)
	} else {
		v.SetFloat(real(z))
	}
	return x
}

func widen[T blas.Number](x T) complex128 {
	switch x := any(x).(type) {
	case float32:
		return complex(float64(x), 0)
	case float64:
		return complex(x, 0)
	case complex64:
		return complex128(x)
	}
	return any(x).(complex128)
}

// Each operand starts as random from its own offset on.
const offsetB, offsetC = 1001, 2003

func (s *slicesOf[T]) reset(c *benchCase) {
	if s.random == nil {
		const period = 65521
		r := rand.New(rand.NewPCG(1, 1))
		for range period {
			s.random = append(s.random, convert[T](complex(r.Float64()-0.5, r.Float64()-0.5)))
		}
		for len(s.random) < largest+offsetC {
			s.random = append(s.random, s.random[:period]...)
		}
		s.a, s.b, s.c = make([]T, largest), make([]T, largest), make([]T, largest)
		copy(s.b, s.random[offsetB:])
	}
	copy(s.a[:c.m*max(c.k, c.n)*c.batch], s.random)
	copy(s.c[:c.outputs()], s.random[offsetC:])
	if c.routine == "trsm" { // close to a reflection, so that solving again and again stays in range
		small := convert[T](1.0 / 256)
		for i := range c.n {
			for j := range i {
				s.a[i*c.n+j] *= small
			}
			s.a[i*c.n+i] = -1
		}
	}
}

func (s *slicesOf[T]) pointers() (a, b, c unsafe.Pointer) {
	return unsafe.Pointer(&s.a[0]), unsafe.Pointer(&s.b[0]), unsafe.Pointer(&s.c[0])
}

// isRight works out a few hundred elements of C by plain loops, or of the residual for trsm.
func (s *slicesOf[T]) isRight(c *benchCase) bool {
	r, tolerance := rand.New(rand.NewPCG(2, 1)), 16*0x1p-52
	if c.kind == 's' || c.kind == 'c' {
		tolerance = 16 * 0x1p-23
	}
	for range min(300, c.outputs()) {
		e := r.IntN(c.outputs())
		batch, i, j, got := e/(c.m*c.n), e/c.n%c.m, e%c.n, s.c[e]
		var sum complex128
		var size float64
		terms := func(count int, x []T, incX int, y []T, incY int) {
			for l := range count {
				term := widen(x[l*incX]) * widen(y[l*incY])
				sum, size = sum+term, size+math.Abs(real(term))+math.Abs(imag(term))
			}
		}
		switch old := s.random[offsetC+e:]; {
		case c.routine == "gemm" && c.transposed:
			terms(c.k, s.a[i:], c.m, s.b[j:], c.n)
		case c.transposedB:
			terms(c.k, s.a[i*c.k:], 1, s.b[j*c.k:], 1)
		case c.routine == "gemm":
			terms(c.k, s.a[(batch*c.m+i)*c.k:], 1, s.b[batch*c.k*c.n+j:], c.n)
		case c.routine == "trsm" && c.transposed:
			terms(j+1, s.a[j*c.n:], 1, s.c[i*c.n:], 1)
			got = old[0]
		case c.routine == "trsm":
			terms(i+1, s.a[i*c.n:], 1, s.c[j:], c.n)
			got = old[0]
		case c.routine == "syrk" && j <= i:
			terms(c.k, s.a[i*c.k:], 1, s.a[j*c.k:], 1)
		case c.routine == "syrk":
			sum = widen(old[0])
		case c.routine == "gemv" && c.transposed:
			terms(c.m, s.a[e:], c.n, s.b, 1)
		case c.routine == "axpy":
			terms(2, []T{s.a[e], old[0]}, 1, []T{0.5, 1}, 1)
		case c.routine == "scal":
			sum = -widen(old[0])
		case c.routine == "asum":
			terms(c.n, s.a, 1, []T{1}, 0)
			sum = complex(size, 0)
		case c.routine == "nrm2":
			terms(c.n, s.a, 1, s.a, 1)
			sum, size = cmplx.Sqrt(sum), math.Sqrt(size)
		default:
			terms(c.n, s.a[e*c.n:], 1, s.b, 1)
		}
		if c.routine == "asum" || c.routine == "nrm2" { // terms of one sign drift, and libraries add them in few lanes
			size *= math.Sqrt(float64(c.n))
		}
		if !(cmplx.Abs(widen(got)-sum) <= tolerance*size) {
			return false
		}
	}
	return true
}
