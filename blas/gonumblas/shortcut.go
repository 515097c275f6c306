package gonumblas

import (
	"sync"

	"github.com/shale-go/shale/hipgo"
)

// The least work, in elements or multiply-adds, that goes to shale. Each is about where shale
// catches up with gonum, though it must plan the shape and wake a thread; see BenchmarkShortcut.
const (
	leastStream = 1 << 22 // for the routines in which gonum's assembly keeps up with memory
	leastVector = 1 << 18
	leastUpdate = 1 << 20 // level 2, where it writes the matrix
	leastLevel2 = 1 << 23
	leastLevel3 = 48 * 48 * 48
	leastHalf   = 96 * 96 * 96 // level 3, with a symmetric or Hermitian matrix
)

// Between these lengths, shale need not plan.
const leastShort, mostShort = 256, 8192

// takes reports whether shale should do work of the given sizes. Empty and negative sizes are left to gonum.
func (im Implementation) takes(least, m, n, k int) bool {
	return min(m, n, k) > 0 && (im.NoShortcut || float64(m)*float64(n)*float64(k) >= float64(least))
}

// takesVectors is takes for level 1. Vectors with gaps gain nothing from vector instructions.
func (im Implementation) takesVectors(least, n, incX, incY int) bool {
	if im.NoShortcut {
		return n > 0 && incX != 0 && incY != 0
	}
	return n >= least && incX == 1 && incY == 1
}

// takesDense is takesVectors for the routines in which shale has one plan for all short vectors.
func (im Implementation) takesDense(least, n, incX, incY int) bool {
	if n >= leastShort && n <= mostShort && incX == 1 && incY == 1 && generatesCode() {
		return true
	}
	return im.takesVectors(least, n, incX, incY)
}

var generatesCode = sync.OnceValue(func() bool { return hipgo.Host().Target().Arch != "portable" })
