package blas

import (
	"cmp"
	"fmt"
	"log/slog"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A signature is all that is known of a call but its addresses and the values of
// its scalars. Calls of one signature pass the same checks and run the same kernels.
type signature struct {
	routine  *routine
	variant  variant
	device   *hipgo.Device // nil for a nil handle
	option   tensile.Option
	logger   *slog.Logger // a shortcut is made only if it is not logging
	operands [maxViews]storage
}

// signatureOf lacks the operands.
func signatureOf(r *routine, h *tensile.Handle, v variant) signature {
	return signature{routine: r, variant: v, device: deviceOf(h), option: h.Option(), logger: slog.Default()}
}

// deviceOf spares a nil handle the search for the CPU.
func deviceOf(h *tensile.Handle) *hipgo.Device {
	if h == nil {
		return nil
	}
	return h.Device()
}

// A variant is what selects among a routine's kernels, apart from the operands' storage. It has a byte for each
// operand's type, or 0 for that of the scalars, then for that type and for the kinds of alpha and beta.
type variant uint64

const scalarsByte, alphaByte, betaByte = maxViews, maxViews + 1, maxViews + 2

func (v variant) at(i int) uint8 { return uint8(v >> (8 * i)) }

func variantWith[T ~uint8](i int, x T) variant { return variant(x) << (8 * i) }

func typeOf[T tensor.Element](operand int) variant { return variantWith(operand, tensor.DTypeOf[T]()) }

// A prepared call is a checked signature with its kernels.
type prepared struct {
	signature
	shortcut
	runsOn    *hipgo.Device // never nil
	scalars   tensor.DType
	dtypes    [maxViews]tensor.DType
	extents   [maxViews]int // the bytes that each operand, or each entry of a list, reaches over
	pairs     []pair        // of operands that must not overlap
	entries   int           // in the operands that are lists; 0 if none is
	steps     []step
	workspace int // bytes, for each entry of a list
}

// A step is a kernel, and where its arguments come from.
type step struct {
	kernel    *tensile.Kernel
	arguments []binding
}

// A binding is a scalar, or memory that starts offset bytes into an operand or the workspace.
type binding struct {
	source source
	offset int
}

// A source below maxViews is the operand of that number.
type source uint8

const (
	fromWorkspace source = maxViews + iota
	fromAlpha
	fromBeta
	fromZero
)

// prepare checks s, and plans its kernels.
func prepare(s *signature) (*prepared, error) {
	p, r := &prepared{signature: *s, runsOn: cmp.Or(s.device, hipgo.Host()), scalars: tensor.DType(s.variant.at(scalarsByte))}, s.routine
	parts, work := make([]part, len(r.operands)), false
	for i := range parts {
		p.dtypes[i] = cmp.Or(tensor.DType(s.variant.at(i)), p.scalars)
		var err error
		if parts[i], err = r.operands[i].check(&s.operands[i], p.dtypes[i]); err != nil {
			return nil, r.blame(i, err)
		}
		parts[i].source = source(i)
		work = work || r.operands[i].role&output != 0 && !parts[i].isEmpty()
	}
	if err := r.checkShapes(parts); err != nil {
		return nil, err
	}
	count, err := r.batchCount(parts)
	if err != nil || !work {
		return p, err
	}
	for i := range parts {
		if p.extents[i] = parts[i].layout().Extent(); s.operands[i].has(listed) {
			p.entries = count
		}
	}
	p.choosePairs()
	if p.entries > 0 { // the kernels then take one entry at a time
		count = 1
		for i := range parts {
			parts[i].count = 1
		}
	}
	planner := newPlanner(p, count)
	if r.plan(planner, parts); planner.err != nil {
		return nil, fmt.Errorf("%s: %w", r.name, planner.err)
	}
	p.shortcut = p.findShortcut()
	return p, nil
}
