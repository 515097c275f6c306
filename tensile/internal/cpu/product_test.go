package cpu

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// multiply returns the dense C of a product in float32.
func multiply(t *testing.T, m machine, form nest.Form, a, b []float32) []float32 {
	poison := func(n int) []float32 { return slices.Repeat([]float32{float32(math.NaN())}, n) }
	f, c := form.(*nest.Contraction), call{stream: hiptest.Stream(t, hipgo.Host())}
	product := poison(f.M.Size * f.N.Size)
	c.origins[nest.C], c.origins[nest.A], c.origins[nest.B] = unsafe.Pointer(&product[0]), unsafe.Pointer(&a[0]), unsafe.Pointer(&b[0])
	p := newContraction(m, f, contractionSolutions(m, f)[0])
	tasks, scratch := p.size()
	for task := range tasks {
		p.do(&c, task, unsafe.Pointer(&poison(scratch/4 + 1)[0]))
	}
	return product
}

// One long chain would lose every 1 that follows 2²⁴.
func TestLongSumsAreTakenInRuns(t *testing.T) {
	const rows, cols, k = 40, 70, 1000
	m, form := formFor(t, problem.Contraction{C: floats(rows, cols), A: floats(rows, k), B: floats(k, cols)}, 1)
	if m.isa == nil {
		t.Skip("no code is generated")
	}
	a, b := slices.Repeat([]float32{1}, rows*k), slices.Repeat([]float32{1}, k*cols)
	copy(b, slices.Repeat([]float32{0x1p24}, cols))
	if least := slices.Min(multiply(t, m, form, a, b)) - 0x1p24; !(least >= k-stepsInRun) {
		t.Errorf("%v of %d ones were added", least, k-1)
	}
}

// Blocks and prefetching follow the size of L2, and the other tests meet only this machine's.
func TestProductsSuitAnyCache(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	whole := func(n int) []float32 { // whose sums are exact in any order
		x := make([]float32, n)
		for i := range x {
			x[i] = float32(random.IntN(15) - 7)
		}
		return x
	}
	for _, s := range [][3]int{
		{1, 256, 301}, {1, 1024, 1200}, {1, 1003, 1200}, {2, 2048, 49}, {6, 771, 200}, {8, 1024, 37}, {17, 1024, 61},
		{23, 777, 131}, {31, 1029, 75}, {31, 70, 1111}, {67, 9, 211}, {67, 45, 211},
	} {
		rows, cols, k := s[0], s[1], s[2]
		b := whole(k * cols)
		for _, strides := range [][]int{{k, 1}, {1, rows}, {2 * k, 2}} {
			a, want := whole(2*rows*k), make([]float32, rows*cols)
			for i := range rows {
				for l := range k {
					for j, y := range b[l*cols:][:cols] {
						want[i*cols+j] += a[i*strides[0]+l*strides[1]] * y
					}
				}
			}
			product := problem.Contraction{C: floats(rows, cols), A: tensor.Strided(tensor.Float32, []int{rows, k}, strides), B: floats(k, cols)}
			for _, l2 := range []int{256 << 10, 512 << 10, 1 << 20, 2 << 20} {
				m, form := formFor(t, product, 2)
				if m.l2 = l2; !slices.Equal(multiply(t, m, form, a, b), want) {
					t.Errorf("%v, with A's strides %v and an L2 of %d bytes, is wrong", s, strides, l2)
				}
			}
		}
	}
}
