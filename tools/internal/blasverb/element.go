package blasverb

import (
	"math"
	"unsafe"

	"github.com/shale-go/shale/blas"
	"github.com/shale-go/shale/tensile/tensor"
)

// An element is how one type's values are read and written, as complex128.
type element struct {
	get     func(unsafe.Pointer) complex128
	put     func(unsafe.Pointer, complex128)
	epsilon float64 // 0 for integers, which must be exact
}

func elementOf[T any](widen func(T) complex128, narrow func(complex128) T, epsilon float64) element {
	return element{
		func(p unsafe.Pointer) complex128 { return widen(*(*T)(p)) },
		func(p unsafe.Pointer, z complex128) { *(*T)(p) = narrow(z) },
		epsilon,
	}
}

func realElement[T int8 | uint8 | int32 | int64 | float32 | float64](epsilon float64) element {
	return elementOf(func(x T) complex128 { return complex(float64(x), 0) }, func(z complex128) T { return T(real(z)) }, epsilon)
}

func halfElement[T interface{ Float32() float32 }](round func(float32) T, epsilon float64) element {
	return elementOf(func(x T) complex128 { return complex(float64(x.Float32()), 0) }, func(z complex128) T { return round(float32(real(z))) }, epsilon)
}

func complexElement[T complex64 | complex128](epsilon float64) element {
	return elementOf(func(x T) complex128 { return complex128(x) }, func(z complex128) T { return T(z) }, epsilon)
}

var elements = [...]element{
	tensor.Int8: realElement[int8](0), tensor.Uint8: realElement[uint8](0), tensor.Int32: realElement[int32](0), tensor.Int64: realElement[int64](0),
	tensor.Float16: halfElement(tensor.NewF16, 0x1p-10), tensor.BFloat16: halfElement(tensor.NewBF16, 0x1p-7),
	tensor.Float32: realElement[float32](0x1p-23), tensor.Float64: realElement[float64](0x1p-52),
	tensor.Complex64: complexElement[complex64](0x1p-23), tensor.Complex128: complexElement[complex128](0x1p-52),
}

// scalar converts z to T.
func scalar[T blas.Scalar](z complex128) (x T) {
	elements[tensor.DTypeOf[T]()].put(unsafe.Pointer(&x), z)
	return x
}

func (o *operand) put(i int, z complex128) {
	elements[o.dtype].put(unsafe.Pointer(&o.before[i*o.dtype.Size()]), z)
}

// set gives each entry of a vector the same values.
func (o *operand) set(values ...complex128) *operand {
	for entry := 0; entry < o.job.count && o.job.err == nil; entry++ {
		for i, z := range values {
			o.put(o.offset(entry, i, 0), z)
		}
	}
	return o
}

func (o *operand) stores(i, j int) bool {
	return (o.uplo != "U" || i <= j) && (o.uplo != "L" || i >= j)
}

// read returns an entry as the routine sees it.
func (o *operand) read(memory []byte, entry int) dense {
	d := o.stored(tabulate(o.rows, o.cols, func(i, j int) complex128 {
		if o.unit && i == j {
			return 1
		}
		return elements[o.dtype].get(unsafe.Pointer(&memory[o.offset(entry, i, j)*o.dtype.Size()]))
	}))
	if o.transpose == "N" {
		return d
	}
	return d.mirror(o.transpose == "C")
}

func (o *operand) was(entry int) dense { return o.read(o.before, entry) }
func (o *operand) now(entry int) dense { return o.read(o.after, entry) }

// stored clears what o does not store of d.
func (o *operand) stored(d dense) dense {
	for e := 0; o.uplo != "" && e < len(d.re); e++ {
		if !o.stores(e/d.cols, e%d.cols) {
			d.re[e], d.im[e], d.size[e] = 0, 0, 0
		}
	}
	return d
}

// ratio returns the worst error of got, at o's precision, as netlib's tests measure it.
func (o *operand) ratio(got, want dense) (worst float64) {
	for e := range want.re {
		if miss := math.Abs(got.re[e]-want.re[e]) + math.Abs(got.im[e]-want.im[e]); miss != 0 {
			worst = max(worst, miss/(elements[o.dtype].epsilon*max(got.size[e], want.size[e])))
		}
	}
	return worst
}
