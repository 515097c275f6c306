package cpu

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// A tileShape is the piece of a product whose sums stay in registers.
type tileShape struct{ rows, vectors, lanes int }

func (s tileShape) cols() int { return s.vectors * s.lanes }

const (
	maxTileRows    = 6
	narrowTileRows = 8 // a product of few columns needs more rows to hide the latency of its sums
)

// tileShape returns the largest tile that leaves registers for a row of B and an element of A.
func (m machine) tileShape(sum tensor.DType) tileShape {
	if m.isa == nil || !hasVectorTile(sum) {
		return tileShape{portableRows, 1, 2 * portableCols}
	}
	if sum.IsComplex() { // a vector takes two registers
		return tileShape{maxTileRows, m.isa.Registers / 16, 2 * m.isa.Bytes / sum.Size()}
	}
	return tileShape{maxTileRows, m.isa.Registers / 8, m.isa.Bytes / sum.Size()}
}

func hasVectorTile(sum tensor.DType) bool {
	return sum != tensor.Int64 && sum != tensor.Uint64
}

// tileArgs describe a run of tiles: several panels across, and several down.
type tileArgs = tileArgsWith[[maxOperands]view]

type tileArgsWith[Views any] struct {
	a, b          view // a is dense along k, and b along its columns
	panel         int  // bytes from one panel of b to the next
	beside        int  // and from one to the next of those that a tile reads at once
	k             int
	aStep, aAhead int // if a is turned, bytes to the next step of k, and to the next block
	down          int // tiles
	across        int // panels
	tail          int // in a ragged tile, the lanes of its last vector
	partial       view
	resume        int            // if positive, partial is added to the sums
	start         unsafe.Pointer // if a is flipped or paired, the row that the sums start from
	groups, rest  int            // if they are paired, k in pairedSteps, and the steps left over
	// If the tiles are batched, this has the bytes from one entry to the next in a, b and each view.
	entryStrides *[2 + MaxDirect]int

	// While it works on a panel of b, a tile prefetches from ahead bytes further on,
	// moving on aheadStep bytes after each line. The tile below it carries on from there.
	ahead, aheadStep, aheadTile int

	views Views // the output, then the epilogue's inputs
}

// A tileKey is all that a tile's code depends on, but its shape.
type tileKey struct {
	isa          *vec.ISA
	sum, a, b    tensor.DType
	dot          vec.Dot
	flipped      bool      // a has the top bit of each byte flipped
	paired       bool      // see pairing
	turned       bool      // a is dense along its rows, not along k
	far          bool      // a matrix is read once, from far away, so its next rows are prefetched
	cached       bool      // all the operands fit in a near cache, so nothing is prefetched
	batched      bool      // each tile down is the same rows of the next entry of a batch
	panelVectors int       // unless 0, the tile reads several panels of so many vectors
	prefetches   int       // the lines of B that it asks for on each trip of its loop
	inRuns       bool      // long sums are taken in short runs
	window       windowKey // unset for a product
	operands     [maxOperands]operand
	sameRows     uint32 // a bit for each operand whose rows are all one
	count        int    // of operands
	value        scalar.Expr
}

// setBatched makes the tiles go down a batch, whose small entries are not worth prefetching.
func (k *tileKey) setBatched() { k.batched, k.cached, k.prefetches = true, true, 0 }

func (k *tileKey) setEpilogue(value scalar.Expr, ports []port) {
	k.value, k.count, k.sameRows = value, len(ports), 0
	for i, port := range ports {
		k.operands[i] = operand{dtype: port.dtype, perRow: port.col == 0}
		if i > 0 && port.row == 0 {
			k.sameRows |= 1 << i
		}
	}
}

// A tileFamily is the tiles of one key. Each shape is generated when a plan first needs it.
type tileFamily struct {
	tileKey
	mu     sync.Mutex
	shapes map[tileVariant]*jit.Code
}

type tileVariant struct {
	rows, vectors int
	ragged        bool
}

var tileFamilies cache[tileKey, *tileFamily]

func tileFamilyFor(key *tileKey) *tileFamily {
	return tileFamilies.get(key, func() *tileFamily { return &tileFamily{tileKey: *key, shapes: map[tileVariant]*jit.Code{}} })
}

// across returns the tiles of the given height that cover n columns: those for
// the whole panels, and for the ragged last one.
func (f *tileFamily) across(shape tileShape, height, n int) (codes [2]*jit.Code, ok bool) {
	for i, cols := range [2]int{min(n/shape.cols(), 1) * shape.cols(), n % shape.cols()} {
		if cols == 0 {
			continue
		}
		if codes[i] = f.code(tileVariant{height, ceilDiv(cols, shape.lanes), cols%shape.lanes != 0}); codes[i] == nil {
			return codes, false
		}
	}
	return codes, true
}

// code returns nil if the family has no vector form.
func (f *tileFamily) code(v tileVariant) *jit.Code {
	f.mu.Lock()
	defer f.mu.Unlock()
	code, ok := f.shapes[v]
	if !ok {
		name := fmt.Sprintf("tile %v rows=%d vectors=%d operands=%d", f.a, v.rows, v.vectors, f.count)
		code = generate(f.isa, name, func(b vec.Builder) bool {
			t := tileEmitter{tileKey: &f.tileKey, tileVariant: v, stored: storable(f.value, f.operands[0].dtype)}
			if t.emitter, ok = newEmitter(b, f.isa, f.operands[:], 1, t.stored, scalar.Int(f.sum, 0)); ok {
				t.emit()
			}
			return ok
		})
		f.shapes[v] = code
	}
	return code
}
