package blas

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A trial is one call of a routine, with operands that are laid out at random.
type trial[T Number] struct {
	*testing.T
	h       *tensile.Handle
	r       *rand.Rand
	m, n, k int
	count   int
	lists   bool // whether an operand may be a list

	alpha, beta T
	side        Side
	fixtures    []*fixture[T]
}

// A fixture is an operand. All its memory that the routine may not use holds NaN.
type fixture[T Number] struct {
	view
	*trial[T]
	rows, cols           int
	rowStride, colStride int
	origin, step         int // the offset of the first element, and from one entry of the batch to the next
	entries              int
	conj, lower, upper   bool
	unit, written        bool

	memory        hipgo.Span
	before, after []T
}

func (f *fixture[T]) mat() Matrix[T] { return Matrix[T]{f.view} }
func (f *fixture[T]) vec() Vector[T] { return Vector[T]{f.view} }

func (f *fixture[T]) offset(entry, i, j int) int {
	return f.origin + entry%f.entries*f.step + i*f.rowStride + j*f.colStride
}

func (f *fixture[T]) stores(i, j int) bool {
	return (!f.lower || i >= j) && (!f.upper || i <= j) && (!f.unit || i != j)
}

func (f *fixture[T]) read(data []T, entry int) dense {
	return tabulate(f.rows, f.cols, func(i, j int) number {
		switch {
		case f.unit && i == j:
			return exactly(1)
		case !f.stores(i, j):
			return number{}
		case f.conj:
			return exactly(cmplx.Conj(widen(data[f.offset(entry, i, j)])))
		}
		return exactly(widen(data[f.offset(entry, i, j)]))
	})
}

func (f *fixture[T]) was(entry int) dense { return f.read(f.before, entry) }
func (f *fixture[T]) now(entry int) dense { return f.read(f.after, entry) }

func (c *trial[T]) chance(n int) bool { return c.r.IntN(n) == 0 }

func (c *trial[T]) newFixture(rows, cols int, role role) *fixture[T] {
	f := &fixture[T]{trial: c, rows: rows, cols: cols, entries: c.count, conj: c.chance(4), written: role&output != 0}
	if !f.written && c.chance(4) {
		f.entries = 1
	}
	if role&triangle != 0 {
		f.upper, f.unit = c.chance(2), role&mayBeUnit != 0 && c.chance(3)
		f.lower = !f.upper
	}
	c.fixtures = append(c.fixtures, f)
	return f
}

// fill makes the memory. A triangle that may be solved has a heavy diagonal, or its solution would overflow.
func (f *fixture[T]) fill(extent int, role role) (first int) {
	first, f.step = pick(f.r, 0, 1, 4), extent+pick(f.r, 0, 5)
	f.origin += first
	f.before = repeat(narrow[T](cmplx.NaN()), first+(f.entries-1)*f.step+extent+pick(f.r, 0, 0, 3))
	for e := range f.entries * f.rows * f.cols {
		entry, i, j := e/(f.rows*f.cols), e/f.cols%f.rows, e%f.cols
		z := complex(2*f.r.Float64()-1, 2*f.r.Float64()-1)
		if role&mayBeUnit != 0 && i == j {
			z += 2
		} else if role&mayBeUnit != 0 {
			z /= complex(math.Sqrt(float64(f.rows)), 0)
		}
		if f.stores(i, j) {
			f.before[f.offset(entry, i, j)] = narrow[T](z)
		}
	}
	f.memory = hiptest.Upload(f.T, f.h.Device(), f.before)
	return first
}

func (f *fixture[T]) from(element int) hipgo.Span {
	return from(f.memory, element*tensor.DTypeOf[T]().Size())
}

func (c *trial[T]) matrix(rows, cols int, role role) *fixture[T] {
	f, byRows := c.newFixture(rows, cols, role), c.chance(2)
	ld, viewOf := rows+pick(c.r, 0, 0, 3), ColMajorSpan[T]
	if f.rowStride, f.colStride = 1, ld; byRows {
		ld, viewOf = cols+pick(c.r, 0, 0, 3), RowMajorSpan[T]
		f.rowStride, f.colStride = ld, 1
	}
	first := f.fill(min(rows, cols, 1)*((rows-1)*f.rowStride+(cols-1)*f.colStride+1), role)
	var list []Matrix[T]
	for entry := range f.entries {
		list = append(list, viewOf(f.from(first+entry*f.step), rows, cols, ld))
	}
	m := list[0].Batch(f.entries, f.step)
	if c.lists && !c.chance(4) {
		m = List(list...)
	}
	if f.lower {
		m = pick(c.r, m.Lower(), m.T().Upper().T())
	} else if f.upper {
		m = pick(c.r, m.Upper(), m.T().Lower().T())
	}
	if f.unit {
		m = m.Unit()
	}
	if f.conj {
		m = pick(c.r, m.Conj(), m.H().T())
	}
	f.view = m.view
	return f
}

func (c *trial[T]) vector(n int, role role) *fixture[T] {
	f := c.newFixture(n, 1, role)
	f.rowStride = pick(c.r, 1, 1, 1, 2, -1, -3)
	f.origin = max(n-1, 0) * max(-f.rowStride, 0)
	first := f.fill(min(n, 1)*((n-1)*max(f.rowStride, -f.rowStride)+1), role)
	var list []Vector[T]
	for entry := range f.entries {
		list = append(list, VecSpan[T](f.from(first+entry*f.step), n, f.rowStride))
	}
	v := list[0].Batch(f.entries, f.step)
	if c.lists && !c.chance(4) {
		v = VecList(list...)
	}
	if f.conj {
		v = v.Conj()
	}
	f.view = v.view
	return f
}

// ran fetches every operand, and checks that nothing changed but the elements of the outputs.
func (c *trial[T]) ran(err error) {
	c.Helper()
	if err != nil {
		c.Fatalf("%v: %v", c, err)
	}
	for number, f := range c.fixtures {
		f.after = hiptest.Download[T](c.T, c.h.Stream(), f.memory)
		mayChange := make([]bool, len(f.after))
		for e := 0; f.written && e < f.entries*f.rows*f.cols; e++ {
			entry, i, j := e/(f.rows*f.cols), e/f.cols%f.rows, e%f.cols
			mayChange[f.offset(entry, i, j)] = f.stores(i, j)
		}
		for i, was := range f.before {
			if now := f.after[i]; !mayChange[i] && now != was && (!cmplx.IsNaN(widen(was)) || !cmplx.IsNaN(widen(now))) {
				c.Fatalf("%v: element %d of operand %d went from %v to %v", c, i, number, was, now)
			}
		}
	}
}

// agree checks netlib's error ratio for each element that f stores.
func (f *fixture[T]) agree(got, want dense) {
	f.Helper()
	const limit = 16
	epsilon := 0x1p-52
	if t := tensor.DTypeOf[T](); t == tensor.Float32 || t == tensor.Complex64 {
		epsilon = 0x1p-23
	}
	for e, w := range want.data {
		g, i, j := got.data[e], e/want.cols, e%want.cols
		if miss := abs1(g.x - w.x); f.stores(i, j) && miss != 0 && !(miss/(epsilon*max(g.size, w.size)) < limit) {
			f.Fatalf("%v: at (%d, %d) got %v, want %v of size %.3g", f.trial, i, j, g.x, w.x, w.size)
		}
	}
}

// expect checks each entry of an output.
func (f *fixture[T]) expect(want func(entry int) dense) {
	f.Helper()
	for entry := range f.entries {
		f.agree(f.now(entry), want(entry))
	}
}

func (c *trial[T]) String() string {
	text := fmt.Sprintf("%T, m %d, n %d, k %d, alpha %v, beta %v, right %v", c.alpha, c.m, c.n, c.k, c.alpha, c.beta, c.side)
	for _, f := range c.fixtures {
		text += fmt.Sprintf(", %+v", f.storage)
	}
	return text
}
