package gpu

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// everyFunction applies each function of real numbers to x.
func everyFunction(x expr.Expr) expr.Expr {
	for _, f := range []func(expr.Expr) expr.Expr{
		expr.Neg, expr.Abs, expr.Floor, expr.Ceil, expr.Round, expr.Sqrt, expr.Exp, expr.Expm1, expr.Log, expr.Log1p, expr.Erf,
		expr.Sin, expr.Cos, expr.Tan, expr.Asin, expr.Acos, expr.Atan, expr.Sinh, expr.Cosh, expr.Tanh, expr.Asinh, expr.Acosh, expr.Atanh,
	} {
		x = f(x)
	}
	return expr.Rem(expr.Pow(x, x), x)
}

// everyType casts x to each type in turn, and divides there.
func everyType(x expr.Expr) expr.Expr {
	y := expr.Cast(x, tensor.Bool)
	for t := tensor.Int8; t <= tensor.Complex128; t++ {
		y = expr.Div(expr.Cast(y, t), expr.Cast(x, t))
	}
	return y
}

// sentBack sums y under a transposed 3×3 window of stride 2.
func sentBack(x, y tensor.Layout) problem.ReduceWindow {
	slide := problem.Slide{Taps: 3, Stride: 2}
	return problem.ReduceWindow{
		Image: y.Shape(), Slides: []problem.Slide{slide, slide, {}}, Transposed: true, Inputs: []problem.Input{{Layout: y}}, AtTap: []int{0},
		Passes: []problem.Pass{{Value: expr.Arg(0, y.DType())}}, Outputs: []problem.Output{{Layout: x, Value: expr.Result(0, y.DType())}},
	}
}

func lowerTriangle(p problem.Contraction) problem.Contraction {
	bound := tensor.Strided(tensor.Int64, []int{p.C.Dim(-2), p.C.Dim(-1)}, []int{1, -1})
	p.Epilogue.Inputs = []problem.Input{{Layout: bound, Source: problem.Bound}}
	return p
}

func quantized(t tensor.DType, m, n, k int) problem.Contraction {
	return biased(problem.Contraction{
		C: tensor.Dense(t, m, n), A: tensor.Dense(t, m, k), B: tensor.Dense(tensor.Uint4, k, n),
		PackedB: true, QuantizedB: problem.Quantization{Block: 32, Scale: t, Zero: tensor.Uint4},
	})
}

// families reach every .hip file, and every branch in them that depends on the architecture.
var families = map[string]problem.Problem{
	"functions":                 pointwise(tensor.Dense(f16, 1001), tensor.Dense(f32, 1001), everyFunction),
	"types":                     pointwise(tensor.Dense(tensor.Complex128, 1024), tensor.Dense(tensor.Float64, 1024), everyType),
	"narrow":                    pointwise(tensor.Dense(tensor.Float8E5M2, 1024), tensor.Dense(tensor.Float4E2M1, 1024), expr.Neg),
	"transpose":                 pointwise(tensor.Dense(bf16, 100, 200), transposed(f32, 100, 200), expr.GELU),
	"stored columns":            storedSums(transposed(f16, 64, 100_000)),
	"rows":                      softmax(tensor.Dense(f16, 500, 2048)),
	"totals":                    withTotals(softmax(tensor.Dense(f16, 50_000, 2048))),
	"split columns":             rowSums(transposed(tensor.Complex64, 40, 1<<20)),
	"chunks of columns":         rowSums(transposed(f16, 64, 1<<16)),
	"gather":                    embedding("tokens", f32, 128, 1<<23, 384),
	"scan":                      problem.Scan{Y: tensor.Dense(f16, 3, 1000), X: tensor.Dense(f16, 3, 1000)},
	"scatter":                   problem.Scatter{Out: tensor.Dense(f16, 9, 8), Updates: tensor.Dense(f16, 70, 8), Indices: tensor.Dense(tensor.Int64, 70), Combine: true},
	"transform":                 transform(f16),
	"window":                    window(problem.WeightedSum, f16, 1, 56, 64, 1),
	"sgemm":                     gemm(f32, f32, "nnn", 1, 4096, 4096, 4096),
	"tf32":                      inTF32(gemm(f32, f32, "nnn", 1, 4096, 4096, 4096)),
	"triangular":                problem.Triangular{A: tensor.Dense(f64, 70, 70), B: tensor.Dense(f64, 70, 9), Solve: true, Scaled: true},
	"lower triangle":            lowerTriangle(gemm(f16, f16, "ntn", 1, 2048, 2048, 512)),
	"dgemm":                     gemm(f64, f64, "tnn", 1, 2048, 2048, 2048),
	"turned bytes":              gemm(i8, u8, "tnn", 1, 1024, 1024, 256),
	"hgemm":                     gemm(bf16, bf16, "nnn", 2, 4096, 4096, 4096),
	"zgemm":                     gemm(tensor.Complex128, tensor.Complex128, "ttt", 3, 20, 20, 20),
	"split patches":             biased(convolution(f32, 1, 7, 512, 512, 3, 1)),
	"float16":                   biased(convolution(f16, 32, 28, 128, 128, 3, 1)),
	"residual":                  residual(gemm(f16, f16, "npn", 1, 8192, 1024, 256)),
	"gradient":                  gradient(f16, 32, 14, 256, 256, 3, 1),
	"bfloat16":                  gemm(bf16, bf16, "ttn", 1, 500, 500, 77),
	"ctc":                       align(f16, 50, 8, 30, 9),
	"attention":                 attend(f32, 96, 197, 197, 80),
	"attention on matrix cores": attend(f16, 96, 512, 512, 64),
	"attention of a few rows":   attend(bf16, 12, 9, 4096, 256),
	"attention over a cache":    attend(bf16, 12, 1, 4096, 256),
	"bytes":                     gemm(tensor.Uint8, tensor.Int8, "npn", 1, 1024, 1024, 256),
	"runs of a window":          sentBack(tensor.Dense(f16, 56, 56, 1), tensor.Dense(f16, 28, 28, 1)),
	"levels":                    quantized(f16, 1, 4096, 4096),
	"expanded levels":           quantized(f32, 512, 1000, 1001),
	"reduce window":             sentBack(tensor.Dense(f16, 57, 57, 64), tensor.Dense(f16, 28, 28, 64)),
}

// TestCompile needs hiprtc and NVRTC, but no GPU. It skips a compiler that is
// missing, unless SHALE_TEST_COMPILERS is set.
func TestCompile(t *testing.T) {
	if testing.Short() {
		t.Skip("the real compilers are slow")
	}
	unreached, err := fs.Glob(files, "*.hip")
	check(t, err)
	for _, arch := range []string{"gfx906", "gfx90a", "gfx942", "gfx1100", "sm_75", "sm_80", "sm_90a"} {
		target, err := hipgo.TargetFor(arch)
		check(t, err)
		for name, p := range families {
			f := formOf(t, p)
			first := Backend{}.Solutions(target, f)[0]
			sources := Sources(target, f, first)
			if name == "transpose" { // also as RunEach launches it
				listed := planFor(target, f, first).launches()[0].spec
				listed.listed = listPointers
				sources = append(sources, listed.source(target))
			}
			unreached = slices.DeleteFunc(unreached, func(file string) bool {
				return strings.Contains(strings.Join(sources, ""), "// ---- "+file)
			})
			t.Run(arch+"/"+name, func(t *testing.T) {
				t.Parallel()
				for _, source := range sources {
					_, err := hipgo.Compile(target, source)
					if errors.Is(err, hipgo.ErrNoCompiler) && os.Getenv("SHALE_TEST_COMPILERS") == "" {
						t.Skip(err)
					}
					check(t, err)
				}
			})
		}
	}
	if len(unreached) > 0 {
		t.Errorf("no family uses %v", unreached)
	}
}
