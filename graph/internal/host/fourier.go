package host

import (
	"math"
	"math/bits"
	"math/cmplx"

	"github.com/shale-go/shale/tensile/tensor"
)

// Fourier is the discrete Fourier transform of each row, cut or padded to a length.
// If inverse, and the result is real, a row is the first half of a symmetric spectrum.
//
// Arguments: float64 [rows, n, 1 if real or else 2], and the length.
// Result: the first few points of each transform, in the same form.
func Fourier(inverse bool) func(pace Pace, in, out []tensor.Tensor) error {
	return func(pace Pace, in, out []tensor.Tensor) error {
		x, y, length := elements[float64](in[0]), elements[float64](out[0]), int(elements[int64](in[1])[0])
		given, givenParts, wanted, wantedParts := in[0].Dim(1), in[0].Dim(2), out[0].Dim(1), out[0].Dim(2)
		f, row := newTransform(pace, length), make([]complex128, length)
		for r := range in[0].Dim(0) {
			pace(length)
			clear(row)
			for i := range min(given, length) {
				var point [2]float64
				copy(point[:givenParts], x[(r*given+i)*givenParts:])
				row[i] = complex(point[0], point[1])
			}
			for i := 1; wantedParts == 1 && i < length-i; i++ {
				row[length-i] = cmplx.Conj(row[i])
			}
			f.apply(row)
			for i, z := range row[:wanted] {
				if inverse {
					z = row[(length-i)%length] * complex(1/float64(length), 0)
				}
				point := [2]float64{real(z), imag(z)}
				copy(y[(r*wanted+i)*wantedParts:], point[:wantedParts])
			}
		}
		return nil
	}
}

// A transform is a forward DFT of one length. Unless that is a power of two, it is
// Bluestein's: a convolution with a chirp, done by transforms of a power of two.
type transform struct {
	pace                Pace
	twiddles            []complex128
	chirp, filter, work []complex128
}

func newTransform(pace Pace, length int) *transform {
	f, size := &transform{pace: pace}, length
	if length&(length-1) != 0 {
		size = 1 << bits.Len(uint(2*length-2))
	}
	for i := range size / 2 {
		pace(1)
		f.twiddles = append(f.twiddles, cmplx.Rect(1, -2*math.Pi*float64(i)/float64(size)))
	}
	if size == length {
		return f
	}
	f.filter, f.work = make([]complex128, size), make([]complex128, size)
	for i := range length {
		pace(1)
		z := cmplx.Rect(1, math.Pi*float64(int64(i)*int64(i)%int64(2*length))/float64(length))
		f.chirp, f.filter[i], f.filter[(size-i)%size] = append(f.chirp, cmplx.Conj(z)), z, z
	}
	f.butterflies(f.filter)
	return f
}

func (f *transform) apply(x []complex128) {
	if f.chirp == nil {
		f.butterflies(x)
		return
	}
	clear(f.work)
	for i, z := range x {
		f.work[i] = z * f.chirp[i]
	}
	f.butterflies(f.work)
	for i, z := range f.filter {
		f.work[i] *= z
	}
	f.butterflies(f.work) // read backwards, that is the inverse
	size := len(f.work)
	for i := range x {
		x[i] = f.work[(size-i)%size] * f.chirp[i] * complex(1/float64(size), 0)
	}
}

// butterflies is the radix-2 transform, in place.
func (f *transform) butterflies(x []complex128) {
	shift := 64 - bits.Len(uint(len(x)-1))
	for i := range x {
		if j := int(bits.Reverse64(uint64(i)) >> shift); i < j {
			x[i], x[j] = x[j], x[i]
		}
	}
	for half := 1; half < len(x); half *= 2 {
		step := len(x) / (2 * half)
		for start := 0; start < len(x); start += 2 * half {
			f.pace(half)
			for i := range half {
				even, odd := x[start+i], x[start+half+i]*f.twiddles[i*step]
				x[start+i], x[start+half+i] = even+odd, even-odd
			}
		}
	}
}
