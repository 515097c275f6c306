package gonumblas

// The least work, in elements or multiply-adds, that goes to shale. Each is about where
// shale catches up with gonum on a shape that it has yet to plan; see BenchmarkShortcut.
const (
	leastVector     = 1 << 15
	leastSlowVector = 1 << 13 // for the routines that gonum has in plain Go
	leastLevel2     = 1 << 15
	leastSymmetric  = 1 << 17
	leastTriangular = 1 << 20
	leastUpdate     = 1 << 13
	leastLevel3     = 1 << 12
)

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
