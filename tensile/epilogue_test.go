package tensile_test

import "github.com/shale-go/shale/tensile/tensor"

// epilogues serve both contractions and windows.
var epilogues = []struct {
	name string
	make epilogue
}{
	{"bias-relu", biasReLU},
	{"row-bias", rowBias},
	{"residual", residual},
	{"bias-gelu", biasGELU},
	{"alpha-beta", alphaBeta},
	{"strided-input", func(t tensor.DType, out tensor.Layout) (formula, []input) {
		return sub(result(0, t), arg(0, t)), memory(backwards(spread(dense(t, out.Shape()...))))
	}},
	{"mask", func(t tensor.DType, out tensor.Layout) (formula, []input) {
		return choose(arg(0, boolean), result(0, t), constant(t, -9)), memory(dense(boolean, out.Shape()...))
	}},
	{"position", func(t tensor.DType, out tensor.Layout) (formula, []input) {
		return add(result(0, t), cast(arg(0, i32), t)), []input{position(dense(i32, out.Shape()...), -5)}
	}},
	{"casts", func(t tensor.DType, out tensor.Layout) (formula, []input) {
		rounded := cast(cast(result(0, t), bf16), f64)
		return add(rounded, cast(arg(0, f16), f64)), memory(dense(f16, out.Dim(-1)))
	}},
	{"rare-function", func(t tensor.DType, _ tensor.Layout) (formula, []input) { return sin(result(0, t)), nil }},
	{"no-result", func(t tensor.DType, out tensor.Layout) (formula, []input) {
		return arg(0, t), memory(dense(t, out.Dim(-1)))
	}},
}

func biasReLU(t tensor.DType, out tensor.Layout) (formula, []input) {
	return relu(add(result(0, t), arg(0, t))), memory(dense(t, out.Dim(-1)))
}

func biasGELU(t tensor.DType, out tensor.Layout) (formula, []input) {
	return gelu(add(result(0, t), arg(0, t))), memory(dense(t, out.Dim(-1)))
}

func rowBias(t tensor.DType, out tensor.Layout) (formula, []input) {
	return add(result(0, t), arg(0, t)), memory(perRow(t, out, 1))
}

func residual(t tensor.DType, out tensor.Layout) (formula, []input) {
	sum := add(add(result(0, t), arg(0, t)), cast(arg(1, out.DType()), t))
	return relu(sum), memory(dense(t, out.Dim(-1)), out)
}

// alphaBeta reads the output, so it fails a kernel that keeps partial sums there or stores twice.
func alphaBeta(t tensor.DType, out tensor.Layout) (formula, []input) {
	sum := add(mul(arg(0, t), result(0, t)), mul(arg(1, t), cast(arg(2, out.DType()), t)))
	alpha, beta := scalar(t), scalar(t)
	alpha.fill, beta.fill = shifted(4), shifted(-4)
	return sum, []input{alpha, beta, {layout: out, inPlace: true}}
}

// requantize scales integer sums by column.
func requantize(t tensor.DType, out tensor.Layout) (formula, []input) {
	return mul(cast(result(0, t), f32), arg(0, f32)), memory(dense(f32, out.Dim(-1)))
}
