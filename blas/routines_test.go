package blas

import (
	"hash/crc32"
	"math/rand/v2"
	"testing"

	"github.com/shale-go/shale/tensile"
)

// A routineCase makes operands, calls a routine, and judges the outputs against plain loops.
type routineCase[T Number] struct {
	name string
	// long is a size that reaches the routine's blocking and threads.
	long int
	run  func(c *trial[T])
}

func routineCases[T Number]() []routineCase[T] {
	return append(vectorCases[T](), matrixCases[T]()...)
}

// simulatedWhenShort gives each kind of kernel one turn on the simulator under -short.
var simulatedWhenShort = map[string]string{
	"swap": "float32", "dot": "complex64", "nrm2": "float64", "iamax": "float64", "rotg": "complex128",
	"gemm": "complex128", "syr2": "float32", "symv": "float32", "syrk": "float64", "trsm": "complex64", "trmm": "float32",
}

func TestFloat32(t *testing.T)    { testRoutines[float32](t, "float32") }
func TestFloat64(t *testing.T)    { testRoutines[float64](t, "float64") }
func TestComplex64(t *testing.T)  { testRoutines[complex64](t, "complex64") }
func TestComplex128(t *testing.T) { testRoutines[complex128](t, "complex128") }

func testRoutines[T Number](t *testing.T, typeName string) {
	t.Parallel()
	for _, rc := range routineCases[T]() {
		t.Run(rc.name, func(t *testing.T) {
			t.Parallel()
			seed := uint64(crc32.ChecksumIEEE([]byte(t.Name())))
			eachHandle(t, func(t *testing.T, h *tensile.Handle) {
				small, long := 150, 6
				switch target := h.Device().Target(); {
				case simulated(h) && testing.Short() && (simulatedWhenShort[rc.name] != typeName || target.WarpSize != 32<<(seed%2)):
					t.Skip("the simulator is slow to compile")
				case simulated(h) && testing.Short():
					small, long = 1, 0
				case target.IsGPU():
					small, long = 2, 1
				case testing.Short():
					small, long = 12, 1
				}
				seed++
				for i := range small + long {
					rc.run(newTrial(t, h, rc, rand.New(rand.NewPCG(seed, uint64(i))), i, i >= small))
				}
			})
		})
	}
}

// newTrial makes the first trial of each case a full one, on lists. Later ones may be empty or degenerate.
func newTrial[T Number](t *testing.T, h *tensile.Handle, rc routineCase[T], r *rand.Rand, number int, long bool) *trial[T] {
	sizes, scalars := []int{7, 17, 33, 70}, []complex128{-2 + 1i, 0.7 - 0.3i}
	if number > 1 && !long {
		sizes, scalars = append(sizes, 0, 1, 2, 5, 16, 64), append(scalars, 0, 1, 1, -1.5)
	}
	c := &trial[T]{
		T: t, h: h, r: r, m: pick(r, sizes...), n: pick(r, sizes...), k: pick(r, sizes...), count: pick(r, 1, 3),
		alpha: narrow[T](pick(r, scalars...)), beta: narrow[T](pick(r, scalars...)), side: pick(r, Left, Right),
	}
	if c.lists = number%3 == 0; c.lists {
		c.count = 3
	}
	if long {
		c.n, c.count = rc.long+r.IntN(7), min(c.count, 2)
	}
	return c
}

// More entries than one launch takes, or than one thread does.
func TestLongList(t *testing.T) {
	eachHandle(t, func(t *testing.T, h *tensile.Handle) {
		if simulated(h) && testing.Short() && h.Device().Target().WarpSize == 32 {
			t.Skip("one simulator will do")
		}
		for _, rc := range routineCases[float32]() {
			if rc.name == "gemm" || rc.name == "iamax" && !simulated(h) {
				rc.run(&trial[float32]{T: t, h: h, r: rand.New(rand.NewPCG(1, 2)), m: 3, n: 5, k: 4, count: 150, lists: true, alpha: 2, beta: 3})
			}
		}
	})
}
