package main

import "fmt"

// A benchCase is one call on dense row-major operands A, B and C, of which C is written.
//
//	gemm  C = A·B, m×k by k×n, for each of a batch; A or B may be stored by columns
//	trsm  C = A⁻¹·C or, transposed, C·A⁻ᵀ, where A is a lower triangle
//	syrk  the lower triangle of C = A·Aᵀ, where A is n×k
//	gemv  C = A·B or Aᵀ·B, where A is m×n
//	dot   C[0] = A·B
//	axpy  C += A/2
//	scal  C = −C
//	asum  C[0] = Σ|A|
//	nrm2  C[0] = √(A·A)
type benchCase struct {
	group, routine string
	kind           byte // s, d, c or z
	m, n, k, batch int
	transposed     bool // A
	transposedB    bool
	data           operands
}

func (c *benchCase) String() string {
	text := fmt.Sprintf("%c%s", c.kind, c.routine)
	switch c.routine {
	case "gemm":
		text += fmt.Sprintf(" %dx%dx%d", c.m, c.n, c.k)
	case "syrk":
		text += fmt.Sprintf(" %dx%d", c.n, c.k)
	case "trsm", "gemv":
		text += fmt.Sprintf(" %dx%d", c.m, c.n)
	default:
		text += fmt.Sprintf(" %d", c.n)
	}
	switch {
	case c.transposedB:
		text += " NT"
	case c.transposed && c.routine == "gemm":
		text += " TN"
	case c.transposed:
		text += " T"
	}
	if c.batch > 1 {
		text += fmt.Sprintf(" batch %d", c.batch)
	}
	return text
}

func (c *benchCase) flops() float64 {
	products := float64(c.m * c.n * c.k * c.batch)
	if c.routine == "trsm" || c.routine == "syrk" {
		products /= 2
	}
	if c.kind == 'c' || c.kind == 'z' {
		return 8 * products
	}
	return 2 * products
}

// leading returns the leading dimensions of a gemm's A and B.
func (c *benchCase) leading() (a, b int) {
	if a, b = c.k, c.n; c.transposed {
		a = c.m
	}
	if c.transposedB {
		b = c.k
	}
	return a, b
}

// outputs returns how many elements of C are written.
func (c *benchCase) outputs() int {
	switch {
	case c.routine == "dot" || c.routine == "asum" || c.routine == "nrm2":
		return 1
	case c.routine == "gemv" && c.transposed:
		return c.n
	case c.routine == "gemv":
		return c.m
	}
	return c.m * c.n * c.batch
}

// largest is the most elements that an operand has.
const largest = 2048 * 2048

// groups are the rows of the summary. Each is a prefix of its cases' groups.
var groups = []string{
	"real gemm, square", "real gemm, odd", "real gemm, skinny", "real gemm, transposed", "real gemm, batched", "real gemm",
	"complex gemm", "trsm", "syrk", "gemv", "level 1, dot and axpy", "level 1, the rest", "level 1", "",
}

func allCases() (cases []*benchCase) {
	data := map[byte]operands{'s': new(slicesOf[float32]), 'd': new(slicesOf[float64]), 'c': new(slicesOf[complex64]), 'z': new(slicesOf[complex128])}
	add := func(kinds, group, routine string, m, n, k, batch int, transposed bool) {
		for _, kind := range []byte(kinds) {
			cases = append(cases, &benchCase{group, routine, kind, m, n, k, batch, transposed, false, data[kind]})
		}
	}
	gemm := func(shape string, m, n, k, batch int) {
		add("sd", "real gemm, "+shape, "gemm", m, n, k, batch, false)
		add("cz", "complex gemm", "gemm", m, n, k, batch, false)
	}
	for n := 16; n <= 2048; n *= 2 {
		gemm("square", n, n, n, 1)
	}
	for _, s := range [][3]int{{23, 23, 23}, {45, 51, 37}, {97, 97, 97}, {199, 211, 193}, {515, 515, 515}, {1001, 997, 1003}} {
		gemm("odd", s[0], s[1], s[2], 1)
	}
	for _, s := range [][3]int{{16, 1024, 1024}, {1024, 16, 1024}, {1024, 1024, 16}, {64, 64, 8192}} {
		gemm("skinny", s[0], s[1], s[2], 1)
	}
	for _, s := range [][3]int{{24, 24, 24}, {500, 500, 500}, {4, 1000, 1000}, {1000, 4, 1000}, {200, 600, 12}} {
		for _, kind := range []byte("sd") {
			for _, a := range []bool{false, true} {
				cases = append(cases, &benchCase{"real gemm, transposed", "gemm", kind, s[0], s[1], s[2], 1, a, !a, data[kind]})
			}
		}
	}
	for _, s := range [][2]int{{8, 1000}, {32, 200}, {100, 20}} {
		gemm("batched", s[0], s[0], s[0], s[1])
	}
	for _, n := range []int{64, 256, 1024} {
		add("sdz", "trsm", "trsm", n, n, n, 1, false)
		add("d", "trsm", "trsm", n, n, n, 1, true)
	}
	for _, n := range []int{64, 256, 1024} {
		add("sdz", "syrk", "syrk", n, n, n, 1, false)
	}
	for _, n := range []int{64, 256, 2048} {
		add("sd", "gemv", "gemv", n, n, 1, 1, false)
		add("sd", "gemv", "gemv", n, n, 1, 1, true)
	}
	for i, routine := range []string{"dot", "axpy", "scal", "asum", "nrm2"} {
		for _, n := range []int{1000, 30_000, 1_000_000} {
			add("sd", []string{"level 1, dot and axpy", "level 1, the rest"}[min(i/2, 1)], routine, 1, n, 1, 1, false)
		}
	}
	return cases
}
