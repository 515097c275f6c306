package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
)

// A windowKey makes a tile that of a Window. Its a is then X, and its b the weights.
type windowKey struct {
	slides int
	shared bool // all the columns read one element of X; otherwise it is dense along them
}

// windowArgs describe a run of tiles whose pixels all have the same taps.
type windowArgs struct {
	tileArgs
	skip  int // bytes to add to a.first, which need not then point into X
	loops [problem.MaxSpatial]tapLoop
}

// A tapLoop runs over the taps of one slide. After each trip X and the weights
// move on by so many bytes, from where the loops within it left them.
type tapLoop struct{ taps, x, weights int }

// around returns the loop that moves by l's steps, given how far those within it move, and how far it does.
func (l tapLoop) around(within tapLoop) (loop, moved tapLoop) {
	return tapLoop{l.taps, l.x - within.x, l.weights - within.weights}, tapLoop{x: l.taps * l.x, weights: l.taps * l.weights}
}

// slide is a window's inner loop: for each tap, a tile of X joins the sums.
func (t *tileEmitter) slide(x, weights walker) {
	t.start(scalar.Int(t.sum, 0))
	if !t.window.shared {
		x.first = t.PointTo(t.element(x.first, t.column, t.a, 0))
	}
	pointers, stride, from := t.rowPointers(x), t.LoadWord(x.row), t.CopyWord(weights.first)
	t.loopOverTaps(unsafe.Offsetof(windowArgs{}.loops), t.window.slides, pointers, from, func() { t.tap(pointers, stride, from) })
}

// loopOverTaps nests so many tapLoops, which lie at offset in the arguments, around body.
func (e emitter) loopOverTaps(offset uintptr, loops int, x []vec.Word, weights vec.Word, body func()) {
	if loops == 0 {
		body()
		return
	}
	e.Loop(e.word(offset+unsafe.Offsetof(tapLoop{}.taps)), 1, func() {
		e.loopOverTaps(offset+unsafe.Sizeof(tapLoop{}), loops-1, x, weights, body)
		step := e.word(offset + unsafe.Offsetof(tapLoop{}.x))
		for _, pointer := range x {
			e.AddWord(pointer, step)
		}
		e.AddWord(weights, e.word(offset+unsafe.Offsetof(tapLoop{}.weights)))
	})
}

func (t *tileEmitter) tap(pointers []vec.Word, stride, weights vec.Word) {
	ws := t.rowOfB(weights)
	for row, sums := range t.sums {
		var x vec.Vec
		if t.window.shared {
			x = t.splat(t.a, inRow(pointers, stride, row, 0))
		}
		for v, sum := range sums {
			if !t.window.shared {
				x = t.load(t.a, inRow(pointers, stride, row, v*t.lanes*t.a.Size()), t.part(v))
			}
			t.AddProduct(t.sum, sum, x, ws[v])
		}
	}
}
