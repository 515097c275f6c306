package graph

import (
	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// Errors that [errors.Is] tells apart. An error of one name is one value in all of shale's packages.
var (
	// ErrModel means that a file is not ONNX, or breaks its rules.
	ErrModel = errs.ErrModel
	// ErrUnsupported means that a model needs an operator or a type that shale lacks.
	ErrUnsupported = errs.ErrUnsupported
	// ErrLimit means that a model or a run needs more than its [Limits] allow.
	ErrLimit = errs.ErrLimit
	// ErrInternal means that shale itself went wrong on a model. Please report it.
	ErrInternal = errs.ErrInternal
	// ErrName means that an input is missing, or that the model has no input or output of a name.
	ErrName = errs.ErrName
	// ErrDType means that a value has the wrong element type.
	ErrDType = tensor.ErrDType
	// ErrShape means that a value has a shape that the model cannot take.
	ErrShape = tensor.ErrShape
	// ErrIndex means that a run met an index that is out of range.
	ErrIndex = tensile.ErrIndex
	// ErrOverlap means that an output given to [Program.RunInto] shares memory with another value.
	ErrOverlap = tensor.ErrOverlap
	// ErrInvalid means that an argument or an option is out of range, or missing.
	ErrInvalid = hipgo.ErrInvalid
	// ErrClosed means that a program, or its device, was used after its Close.
	ErrClosed = hipgo.ErrClosed
)
