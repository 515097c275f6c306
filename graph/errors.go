package graph

import (
	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// Errors that [errors.Is] tells apart.
var (
	// ErrModel means that a file is not ONNX, or breaks its rules.
	ErrModel = errs.ErrModel
	// ErrUnsupported means that a model needs an operator or a type that shale lacks.
	ErrUnsupported = errs.ErrUnsupported
	// ErrName means that an input is missing, or that the model has no input or output of a name.
	ErrName = errs.ErrName
	// ErrDType means that a value has the wrong element type.
	ErrDType = tensor.ErrDType
	// ErrShape means that a value has a shape that the model cannot take.
	ErrShape = tensor.ErrShape
	// ErrClosed means that a program, or its device, was used after its Close.
	ErrClosed = hipgo.ErrClosed
)
