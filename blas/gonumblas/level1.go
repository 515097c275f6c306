package gonumblas

import (
	"math"

	shale "github.com/shale-go/shale/blas"
)

// Each function here and in the other levels reports whether it did the call.

func axpy[T shale.Number](im Implementation, n int, alpha T, x []T, incX int, y []T, incY int) bool {
	return im.takesDense(leastStream, n, incX, incY) && done(shale.Axpy(nil, alpha, shale.Vec(x, n, incX), shale.Vec(y, n, incY)))
}

func scal[T shale.Number](im Implementation, n int, alpha T, x []T, incX int) bool {
	return im.takesDense(leastStream, n, incX, 1) && incX > 0 && done(shale.Scal(nil, alpha, shale.Vec(x, n, incX)))
}

// copyVector has no size at which to take over, since gonum's is the runtime's memmove.
func copyVector[T shale.Number](im Implementation, n int, x []T, incX int, y []T, incY int) bool {
	return im.takesVectors(math.MaxInt, n, incX, incY) && done(shale.Copy(nil, shale.Vec(x, n, incX), shale.Vec(y, n, incY)))
}

func swap[T shale.Number](im Implementation, n int, x []T, incX int, y []T, incY int) bool {
	return im.takesDense(leastVector, n, incX, incY) && done(shale.Swap(nil, shale.Vec(x, n, incX), shale.Vec(y, n, incY)))
}

func dot[T shale.Number](im Implementation, conjugate bool, n int, x []T, incX int, y []T, incY int) (T, bool) {
	if !im.takesDense(leastStream, n, incX, incY) {
		return 0, false
	}
	v := shale.Vec(x, n, incX)
	if conjugate {
		v = v.Conj()
	}
	sum, err := shale.Dot(nil, v, shale.Vec(y, n, incY))
	return sum, done(err)
}

func nrm2[T shale.Number](im Implementation, n int, x []T, incX int) (float64, bool) {
	if !im.takesDense(leastVector, n, incX, 1) || incX < 0 {
		return 0, false
	}
	norm, err := shale.Nrm2(nil, shale.Vec(x, n, incX))
	return norm, done(err)
}

func asum[T shale.Number](im Implementation, n int, x []T, incX int) (float64, bool) {
	if !im.takesDense(leastVector, n, incX, 1) || incX < 0 {
		return 0, false
	}
	sum, err := shale.Asum(nil, shale.Vec(x, n, incX))
	return sum, done(err)
}

// iamax has no size at which to take over, since two passes are no faster than gonum's one.
func iamax[T shale.Number](im Implementation, n int, x []T, incX int) (int, bool) {
	if !im.takesVectors(math.MaxInt, n, incX, 1) || incX < 0 {
		return 0, false
	}
	index, err := shale.Iamax(nil, shale.Vec(x, n, incX))
	return index, done(err)
}

func rot[T shale.Real](im Implementation, n int, x []T, incX int, y []T, incY int, c, s T) bool {
	return im.takesDense(leastVector, n, incX, incY) && done(shale.Rot(nil, shale.Vec(x, n, incX), shale.Vec(y, n, incY), float64(c), s))
}

func rotm[T shale.Real](im Implementation, n int, x []T, incX int, y []T, incY int, flag T, h [4]T) bool {
	return im.takesVectors(leastVector, n, incX, incY) && flag >= -2 && flag <= 1 &&
		done(shale.Rotm(nil, shale.Vec(x, n, incX), shale.Vec(y, n, incY), shale.Vec([]T{flag, h[0], h[1], h[2], h[3]}, 5, 1)))
}

func element[T shale.Real](x []T, i int) shale.Vector[T] { return shale.Vec(x[i:], 1, 1) }

func rotg[T shale.Real](a, b T) (c, s, r, z T) {
	x := []T{a, b, 0, 0}
	done(shale.Rotg(nil, element(x, 0), element(x, 1), element(x, 2), element(x, 3)))
	return x[2], x[3], x[0], x[1]
}

func rotmg[T shale.Real](d1, d2, x1, y1 T) (flag T, h [4]T, rd1, rd2, rx1 T) {
	x, param := []T{d1, d2, x1, y1}, make([]T, 5)
	done(shale.Rotmg(nil, element(x, 0), element(x, 1), element(x, 2), element(x, 3), shale.Vec(param, 5, 1)))
	return param[0], [4]T(param[1:]), x[0], x[1], x[2]
}
