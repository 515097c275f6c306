package blas

import (
	"log/slog"
	"runtime"
	"unsafe"

	"github.com/shale-go/shale/tensile"
)

// longestShort is the length of the one plan that serves all shorter vectors that have no gaps.
const longestShort = 8192

func vectorOf(n int) storage { return storage{lines: n, length: 1, ld: 1, count: 1, flags: isVector} }

func (s *storage) isPlainVector(n int) bool {
	return s.lines == n && s.ld == 1 && s.count == 1 && s.flags == isVector
}

// takeVectors is findAndTake for a routine of one or two vectors, at a length that it need never have
// met. With one vector, y is x. A reduction has a result, and any other routine writes to a vector.
func takeVectors[T Scalar](h *tensile.Handle, r *routine, v variant, alpha, beta T, x, y *view, result []byte) bool {
	n := x.lines
	if n < 1 || n > longestShort || !x.isPlainVector(n) || !y.isPlainVector(n) {
		return false
	}
	first, _ := x.span.Bytes() // none is too short
	second, _ := y.span.Bytes()
	bytes := n * int(unsafe.Sizeof(alpha))
	if len(first) < bytes || len(second) < bytes {
		return false
	}
	if x == y {
		second = result
	} else if result == nil && addressOf(first)-addressOf(second)+uintptr(bytes-1) < uintptr(2*bytes-1) {
		return false // they overlap
	}
	// The handle's options are left out: they would change nothing for so short a kernel.
	set, dev, logger := calls.setFor(r, v, 0, 0, 0), deviceOf(h), slog.Default()
	for way := range set {
		if p := set[way].Load(); p != nil && p.routine == r && p.variant == v && p.anyLength && p.device == dev && p.logger == logger {
			done := p.function != nil && p.function.CallFirst(h, n, first, second, result, bytesOf(&alpha), bytesOf(&beta))
			runtime.KeepAlive(x)
			runtime.KeepAlive(y)
			return done
		}
	}
	return r.planForVectors(h, v, set) && takeVectors(h, r, v, alpha, beta, x, y, result)
}

func (r *routine) planForVectors(h *tensile.Handle, v variant, set *set) bool {
	if h.Device().Target().IsGPU() {
		return false
	}
	s := signatureOf(r, h, v)
	for i, o := range r.operands {
		if s.operands[i] = vectorOf(longestShort); o.shape == "1" {
			s.operands[i] = vectorOf(1)
		}
	}
	p, err := prepare(&s)
	if err != nil {
		return false // the call's own plan will say why
	}
	p.anyLength = true
	set.put(p)
	return true
}
