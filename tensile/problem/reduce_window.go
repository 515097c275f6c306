package problem

func (ReduceWindow) isProblem() {}

// ReduceWindow is a [Reduce] whose rows are the taps of a sliding window: for each
// element of the outputs it makes passes over the taps that lie inside the image.
// It serves what a [Window], with its fixed operations, cannot.
//
// The outputs have one shape. That is Image, apart from the axes that slide.
//
// Arguments: the outputs, then the inputs.
type ReduceWindow struct {
	Image []int
	// Slides has one for each axis. Up to MaxSpatial have taps, and the others are zero.
	Slides []Slide
	// Transposed turns the window around, as a gradient needs: position o reads each
	// position i for which some tap t makes i·Stride + t·Dilation − Pad equal o.
	Transposed bool
	Passes     []Pass
	Outputs    []Output
	Inputs     []Input
	// AtTap lists the inputs that are broadcast to Image and read at each tap. Only
	// passes can use them. The others are broadcast to the outputs' shape.
	AtTap []int
}
