package problem

// Map evaluates expressions for each element. All outputs have one shape.
//
// Arguments: the outputs, then the inputs.
type Map struct {
	Outputs []Output
	Inputs  []Input
}

func (Map) isProblem() {}
