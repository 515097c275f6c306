package dnn

import (
	"context"
	"log/slog"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// An operand is a tensor that a call reads or writes. It may be unset.
type operand struct {
	name    string
	tensor  *tensor.Tensor
	written bool
}

func reads(name string, t *tensor.Tensor) operand  { return operand{name, t, false} }
func writes(name string, t *tensor.Tensor) operand { return operand{name, t, true} }

// perform is how every primitive runs, once its arguments are checked. It logs the
// line that replays the call, does the work, and checks the operands' numbers if
// that is switched on. Nothing that it is given escapes, so a call allocates nothing.
func (c *call) perform(h *tensile.Handle, primitive string, replay func() line, work func() error, operands ...operand) error {
	if c.err != nil {
		return named(primitive, c.err)
	}
	if log := hipgo.Logger(); log.Enabled(context.Background(), slog.LevelDebug) {
		log.Debug(primitive, "replay", string(replay()))
	}
	if checkingNumerics.Load() {
		return named(primitive, workChecked(h, primitive, work, operands))
	}
	return named(primitive, work())
}
