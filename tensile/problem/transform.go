package problem

import (
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// MaxTileSide is the most elements along a side of a [Transform]'s tile.
const MaxTileSide = 8

// Transform turns small tiles into other tiles, each channel by itself, as
// Winograd's algorithms do. Each column of a tile of X becomes the values of Down,
// then each row becomes the values of Across, and Y = epilogue(result). In both
// lists expr.Result(i) is element i of the line, and all has X's compute type.
//
// X and Y are tiles, [batch, down, across, height, width, channels], but one of
// them may be images, [batch, height, width, channels]. The tiles of an image X
// are the windows of Slides, with zeros outside it. The tiles of an image Y lie
// side by side and cover it; what falls outside is dropped.
//
// Arguments: Y, X, then the epilogue's inputs.
type Transform struct {
	Y, X         tensor.Layout
	Down, Across []expr.Expr
	Slides       []Slide // if X is images: two, with no dilation
	Epilogue     Epilogue
}

func (Transform) isProblem() {}
