package problem

import (
	"github.com/shale-go/shale/tensile/tensor"
)

// MaxSpatial is the most axes that a window can slide along.
const MaxSpatial = 3

// A Slide is how a window moves along one axis of an image: output position o
// reads, for each tap t, position o·Stride + t·Dilation − Pad.
type Slide struct {
	Taps             int
	Stride, Dilation int // 0 means 1
	Pad              int // before the image
	// PadAfter matters to [MeanWithPadding] alone: elsewhere the output's size
	// says how far the window goes, and it may go past the image.
	PadAfter int
}

// Window slides a window over each channel of X by itself, and stores
// Y = epilogue(result). Both are [batch, spatial…, channels], with any strides.
// The result has X's compute type, and only taps inside the image take part.
//
// Arguments: Y, X, for [WeightedSum] the weights, then the epilogue's inputs.
type Window struct {
	Y, X     tensor.Layout
	Slides   []Slide
	Op       WindowOp
	Weights  tensor.Layout // for WeightedSum: [taps…, channels], of X's compute type
	Epilogue Epilogue
}

func (Window) isProblem() {}

// A WindowOp is how a Window combines its taps.
type WindowOp uint8

const (
	// WeightedSum is a depthwise convolution.
	WeightedSum WindowOp = iota
	// Total is the plain sum.
	Total
	// Largest is the maximum, as [Max] gives it.
	Largest
	// Mean divides the sum by the number of taps inside the image.
	Mean
	// MeanWithPadding divides it by the number inside the image or its padding.
	MeanWithPadding
)
