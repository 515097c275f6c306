package rnn

import (
	"errors"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A piece is the part of W or R that one product takes: some directions of some gates.
type piece struct {
	of                         Slot
	firstDirection, directions int
	firstGate, gates           int
}

// together returns how many directions share a loop. Sharing halves the launches,
// and pays unless it pushes R, which every step reads, out of the cache.
func (l *Layer) together() int {
	dev, r := l.Device, l.Layouts[R]
	if dev == nil {
		dev = hipgo.Host()
	}
	if r.Len()*r.DType().Size() <= dev.Target().L2/2 {
		return r.Dim(0)
	}
	return 1
}

// recurrentPieces lists the products in a step of some directions.
func (l *Layer) recurrentPieces(first, count int) []piece {
	if l.Cell.ResetFirst {
		return []piece{{R, first, count, 0, gruNew}, {R, first, count, gruNew, 1}}
	}
	return []piece{{R, first, count, 0, l.Cell.Gates()}}
}

// pieces lists all the layer's products. Neither the batch nor the steps affect them.
func (l *Layer) pieces() []piece {
	directions, together := l.Layouts[R].Dim(0), l.together()
	all := []piece{{W, 0, directions, 0, l.Cell.Gates()}}
	for first := 0; first < directions; first += together {
		all = append(all, l.recurrentPieces(first, together)...)
	}
	return all
}

// weights returns a piece as the B of its product.
func (p *plan) weights(w piece) view {
	v := p.tensor(w.of).slice(0, w.firstDirection, w.directions).slice(1, w.firstGate*p.hidden, w.gates*p.hidden).transposed()
	if p.Packed {
		v.slot, v.origin = panels, slices.Index(p.pieces(), w)
	}
	return v
}

// Panels are the pieces of a layer's W and R, packed.
type Panels []*tensile.Packed

// Pack packs a layer's weights on h's device, which must be the layer's.
func (l *Layer) Pack(h *tensile.Handle, w, r tensor.Tensor) (Panels, error) {
	var all Panels
	for _, piece := range l.pieces() {
		from, hidden := r, r.Dim(2)
		if piece.of == W {
			from = w
		}
		from = from.Slice(0, piece.firstDirection, piece.directions, 1).Slice(1, piece.firstGate*hidden, piece.gates*hidden, 1)
		packed, err := tensile.Pack(h, from.Permute(0, 2, 1))
		if err != nil {
			return nil, errors.Join(err, all.Close())
		}
		all = append(all, packed)
	}
	return all, nil
}

// Close frees the panels.
func (p Panels) Close() (err error) {
	for _, packed := range p {
		err = errors.Join(err, packed.Close())
	}
	return err
}
