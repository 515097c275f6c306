package problem

import "github.com/shale-go/shale/tensile/tensor"

func (Triangular) isProblem() {}

// MaxTriangle is the most rows that a [Triangular] can have. Larger ones are
// cut into blocks of that size, with Contractions between them.
const MaxTriangle = 256

// Triangular replaces B by A·B or, with Solve, by the X for which A·X = B. B is
// [batch…, N, columns], and A is a triangle of [batch…, N, N], with its batch axes
// broadcast to B's. Both are float32, float64, complex64 or complex128.
//
// A solve substitutes and divides, and so is backward stable. What lies outside
// the triangle has no effect, even if it is NaN.
//
// Arguments: B, A, then with Scaled a value.
type Triangular struct {
	_     growable
	B, A  tensor.Layout
	Solve bool
	// Upper takes A's upper triangle, and not its lower.
	Upper bool
	// UnitDiagonal takes ones for A's diagonal.
	UnitDiagonal bool
	// ConjA conjugates A as it is read.
	ConjA bool
	// Scaled multiplies the result by the last argument.
	Scaled bool
}
