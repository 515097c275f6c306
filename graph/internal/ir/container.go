package ir

import (
	"github.com/shale-go/shale/tensile/tensor"
)

// A Container describes a sequence or an optional.
//
// Instructions know only tensors, so a container travels as two. The first holds
// the elements of all its tensors end to end, as [1, count], or is [0, 0] if an
// optional is absent. The second is an int64 table with a row for each tensor.
// An optional tensor is a sequence of one.
type Container struct {
	Sequence, Optional bool
	DType              tensor.DType
	// Shape is that of every tensor, with -1 where they may differ. It is nil if
	// even their ranks may.
	Shape []int
}

// The columns of a container's table. Axes that a tensor lacks have length 0.
const (
	TableCount = iota // of the tensor's elements
	TableRank
	TableShape
	TableWidth = TableShape + tensor.MaxRank
)

// TableName returns the name of the port that has the table of a container's port.
func TableName(port string) string { return port + " (table)" }
