package blas

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

func logging() bool { return hipgo.Logger().Enabled(context.Background(), slog.LevelDebug) }

// A line is a call as a "shale blas" command, whose matrices are column-major. Where a
// call's output is row-major, the line is that of its transpose, which does the same work.
type line struct {
	function    string
	x           []storage // the operands
	dtypes      [maxViews]tensor.DType
	scalars     tensor.DType
	alpha, beta complex128
	words       []string
}

var typeNames = map[tensor.DType]string{
	tensor.Float16: "f16_r", tensor.BFloat16: "bf16_r", tensor.Float32: "f32_r", tensor.Float64: "f64_r",
	tensor.Complex64: "f32_c", tensor.Complex128: "f64_c", tensor.Int8: "i8_r", tensor.Uint8: "u8_r", tensor.Int32: "i32_r",
}

func typeName(t tensor.DType) string {
	if name, ok := typeNames[t]; ok {
		return name
	}
	return t.String()
}

// log writes the line that replays a call.
func (p *prepared) log(alpha, beta complex128) {
	operands := p.operands
	l := line{function: p.routine.name, x: operands[:len(p.routine.operands)], dtypes: p.dtypes, scalars: p.scalars, alpha: alpha, beta: beta}
	p.routine.replay(&l)
	count, batching := int32(1), ""
	for _, x := range l.x {
		if x.has(listed) {
			count, batching = max(count, x.count), "_batched"
		} else if x.count != 1 && batching == "" {
			count, batching = x.count, "_strided_batched"
		}
	}
	for i, o := range p.routine.operands {
		if name := strings.ToLower(o.name); len(o.name) == 1 && strings.Contains("ABCDxy", o.name) {
			l.addStorage(name, &l.x[i], batching == "_strided_batched")
		}
	}
	if batching != "" {
		l.add("--batch_count", count)
	}
	function, suffix := strings.CutSuffix(l.function, "_ex")
	if function += batching; suffix {
		function += "_ex"
	}
	words := append([]string{"shale blas -f", function, "-r", typeName(p.scalars)}, l.words...)
	hipgo.Logger().Debug(p.routine.name, "replay", strings.Join(words, " "))
}

func (l *line) add(words ...any) {
	for _, word := range words {
		l.words = append(l.words, fmt.Sprint(word))
	}
}

func (l *line) addStorage(name string, x *storage, strided bool) {
	if x.has(isVector) {
		l.add("--inc"+name, x.ld)
	} else {
		l.add("--ld"+name, x.ld)
	}
	if strided {
		l.add("--stride_"+name, x.stride*min(int(x.count)-1, 1))
	}
}

func (l *line) addScalar(name string, z complex128) {
	number := func(x float64) any {
		if l.scalars == tensor.Float32 || l.scalars == tensor.Complex64 {
			return float32(x)
		}
		return x
	}
	if l.add("--"+name, number(real(z))); imag(z) != 0 {
		l.add("--"+name+"i", number(imag(z)))
	}
}

func (l *line) addAlpha() { l.addScalar("alpha", l.alpha) }

func (l *line) addScalars() {
	l.addAlpha()
	l.addScalar("beta", l.beta)
}

// turn transposes every matrix if the last operand is row-major, and reports whether it did.
func (l *line) turn() bool {
	if l.x[len(l.x)-1].has(byColumns) {
		return false
	}
	for i := range l.x {
		l.x[i].flags ^= byColumns
	}
	return true
}

func letter(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func (s *storage) transposeLetter() string {
	return letter(s.has(byColumns), "N", letter(s.has(conjugated), "C", "T"))
}

func (l *line) addTriangle(x *storage) { l.add("--uplo", letter(x.has(lineHeads), "U", "L")) }

// addSide turns the line, and adds the side and the output's size.
func (l *line) addSide(side Side) {
	right := l.turn() != bool(side)
	out := &l.x[len(l.x)-1]
	l.add("--side", letter(right, "R", "L"), "-m", out.length, "-n", out.lines)
}

func (l *line) addTriangular(a *storage) {
	l.addTriangle(a)
	l.add("--transposeA", a.transposeLetter(), "--diag", letter(a.has(unitDiagonal), "U", "N"))
}
