package blas

import (
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile"
)

// A shortcut runs a call that is one small kernel on up to three whole operands. Such a call
// would otherwise spend most of its time on the way to its kernel.
type shortcut struct {
	function  *tensile.Func // of the three operands, alpha and beta; nil if the call is more than that
	anyLength bool          // it is in the cache for takeVectors
	// The operands are those that three picks.
	storage    [3]storage
	lengths    [3]int
	ab, ac, bc pair
}

// three picks the first, middle and last of up to three things. Straight code for
// those is twice as fast as loops over however many there are.
func three[T any](all []T) (a, b, c T) { return all[0], all[len(all)/2], all[len(all)-1] }

func (p *prepared) findShortcut() (s shortcut) {
	n := len(p.routine.operands)
	if n > 3 || len(p.steps) != 1 || p.workspace > 0 || p.entries > 0 || logging() {
		return s
	}
	if slices.ContainsFunc(p.operands[:n], func(s storage) bool { return s.count != 1 }) {
		return s
	}
	var order []int
	for _, b := range p.steps[0].arguments {
		switch {
		case b.offset != 0 || b.source == fromZero:
			return s
		case b.source < fromWorkspace:
			order = append(order, int(b.source))
		default:
			order = append(order, 3+int(b.source-fromAlpha))
		}
	}
	s.function = p.steps[0].kernel.Func(order...)
	s.storage[0], s.storage[1], s.storage[2] = three(p.operands[:n])
	copy(s.lengths[:], p.extents[:n])
	pairs := [...]*pair{&s.ab, &s.ac, &s.bc}
	for _, x := range p.pairs {
		*pairs[x.output+x.other-1] = p.pairOf(min(x.output, x.other), max(x.output, x.other))
	}
	return s
}

// findAndTake looks for a call in the cache, and takes its shortcut. Now and then it makes that the
// routine's likely one: seldom, so that goroutines with different shapes do not fight over the place.
func findAndTake[T Scalar](h *tensile.Handle, r *routine, v variant, alpha, beta T, a, b, c *view) bool {
	const odds = 64
	set := calls.setFor(r, v, a.digest(), b.digest(), c.digest())
	for way := range set {
		if p := set[way].Load(); p != nil && p.routine == r && take(h, p, v, alpha, beta, a, b, c) {
			if rand.Uint32()%odds == 0 {
				r.likely.Store(p)
			}
			return true
		}
	}
	return false
}

// take runs a call of p's routine, if it has p's signature and plainly passes checkMemory. Otherwise, or if
// p is nil or has no shortcut, it does nothing and reports false. Nothing escapes, so a view may be of the stack.
func take[T Scalar](h *tensile.Handle, p *prepared, v variant, alpha, beta T, a, b, c *view) bool {
	// Joined in one condition, these tests would take twice the instructions.
	if p == nil || p.variant != v || p.function == nil {
		return false
	}
	if !a.isLike(&p.storage[0]) {
		return false
	}
	if !b.isLike(&p.storage[1]) {
		return false
	}
	if !c.isLike(&p.storage[2]) {
		return false
	}
	if p.logger != slog.Default() || p.device != deviceOf(h) {
		return false
	}
	if h != nil && p.option != h.Option() {
		return false
	}
	x, _ := a.span.Bytes() // none is too short
	y, _ := b.span.Bytes()
	z, _ := c.span.Bytes()
	if len(x) < p.lengths[0] || len(y) < p.lengths[1] || len(z) < p.lengths[2] {
		return false
	}
	if i, j, k := addressOf(x), addressOf(y), addressOf(z); p.ab.meets(i, j) || p.ac.meets(i, k) || p.bc.meets(j, k) {
		return false
	}
	done := p.function.Call(h, x, y, z, bytesOf(&alpha), bytesOf(&beta))
	runtime.KeepAlive(a) // or the collector could free a Buffer that is in use
	runtime.KeepAlive(b)
	runtime.KeepAlive(c)
	return done
}

func addressOf(memory []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(memory))) }
