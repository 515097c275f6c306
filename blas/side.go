package blas

// A Side is where the triangular, symmetric or diagonal matrix stands in a product.
type Side bool

// The sides.
const (
	Left  Side = false
	Right Side = true
)

// A sided routine has a form for the left, and one for the right.
type sided [2]*routine

func (s *sided) on(side Side) *routine {
	if side == Right {
		return s[1]
	}
	return s[0]
}

// bothSides completes a routine whose first operand is m×m and multiplies m×n ones
// from the left. From the right, it is the same routine on the transposes.
func bothSides(left *routine, replay func(Side) func(*line)) sided {
	right := &routine{name: left.name}
	right.operands = append([]operand{{left.operands[0].name, "nn", left.operands[0].role}}, left.operands[1:]...)
	right.plan = func(p *planner, x []part) {
		for i := range x {
			x[i] = x[i].t()
		}
		left.plan(p, x)
	}
	left.replay, right.replay = replay(Left), replay(Right)
	return sided{left, right}
}
