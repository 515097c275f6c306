// Package gpu generates kernels for GPUs.
package gpu

import (
	"errors"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/tensor"
)

// Backend is the kernel.Backend for GPUs. It has no solutions yet.
type Backend struct{}

// Solutions implements kernel.Backend.
func (Backend) Solutions(hipgo.Target, nest.Form) []solution.Params { return nil }

// Build implements kernel.Backend.
func (Backend) Build(*hipgo.Device, nest.Form, solution.Params) (kernel.Runner, error) {
	return nil, errors.ErrUnsupported
}

// Panel implements kernel.Backend.
func (Backend) Panel(hipgo.Target, tensor.Layout) int { return 16 }
