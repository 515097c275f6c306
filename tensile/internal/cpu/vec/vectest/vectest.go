// Package vectest helps to check an instruction set's encodings against GNU binutils.
package vectest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// Disassemble returns what an objdump makes of text, or skips the test if there is none.
func Disassemble(t *testing.T, text []byte, objdump string, flags ...string) []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "code")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(objdump, append(flags, "-D", "-bbinary", "--no-show-raw-insn", path)...).Output()
	if err != nil {
		t.Skipf("no %s %v: %v", objdump, flags, err)
	}
	var lines []string
	for _, m := range regexp.MustCompile(`(?m)^ *[0-9a-f]+:\t(.*?)( # .*|//.*)?$`).FindAllStringSubmatch(string(out), -1) {
		lines = append(lines, strings.Join(strings.Fields(m[1]), " "))
	}
	return lines
}

// Everything uses each method of b with each type that it takes.
func Everything(b vec.Builder, isa *vec.ISA) {
	count := b.LoadWord(vec.At(b.Args(), 8))
	from := vec.Address{Base: b.Args(), Index: b.ConstWord(3), Scale: 4, Offset: 64}
	b.Prefetch(from, 2)
	for _, t := range []tensor.DType{
		tensor.Int8, tensor.Uint8, tensor.Int16, tensor.Uint16, tensor.Float16, tensor.Int32, tensor.Float32, tensor.Float64,
	} {
		for _, part := range []vec.Part{vec.All, b.First(count, t.Compute())} {
			b.Store(t, from, b.Keep(t.Compute(), part, b.Load(t, from, part), b.Splat(t, from)), part)
		}
		b.Stream(t, from, b.Splat(t, from))
	}
	for _, d := range isa.Dots {
		x := b.LoadGroups(d, from)
		b.AddDot(d, x, x, x)
	}
	if d := isa.Saturating; d.Saturates {
		x := b.LoadGroups(d, from)
		b.AddDot(d, x, x, x)
	}
	shared := []scalar.Op{
		scalar.OpAdd, scalar.OpSub, scalar.OpMul, scalar.OpNeg, scalar.OpAbs, scalar.OpMin, scalar.OpMax, scalar.OpEqual,
		scalar.OpLess, scalar.OpLessEqual, scalar.OpAnd, scalar.OpOr, scalar.OpXor, scalar.OpNot, scalar.OpSelect,
	}
	floats := slices.Concat(shared, []scalar.Op{scalar.OpDiv, scalar.OpMulAdd, scalar.OpSqrt, scalar.OpFloor, scalar.OpAtLeast})
	for t, ops := range map[tensor.DType][]scalar.Op{
		tensor.Int32:   slices.Concat(shared, []scalar.Op{scalar.OpShiftLeft, scalar.OpShiftRight, scalar.OpShiftInZeros, scalar.OpToFloat}),
		tensor.Float32: slices.Concat(floats, []scalar.Op{scalar.OpTruncate, scalar.OpRoundToHalf}),
		tensor.Float64: floats,
	} {
		x := b.Load(t, from, vec.All)
		for _, op := range ops {
			x = b.Apply(op, t, x, b.Const(t, scalar.Value{1}), x)
		}
		x, _ = b.Zip(t, b.Unzip(t, x, b.Numbers(0, 1), 0), b.Unzip(t, x, b.Spread(count), 1))
		b.AddProduct(t, x, x, x)
		b.SubtractProduct(t, x, x, x)
		if t.IsFloat() {
			b.AddScaled(t, x, x, from)
		}
		for bytes := 4; bytes < isa.Bytes; bytes *= 2 {
			x, _ = b.Exchange(x, x, bytes)
		}
		b.Store(t, from, x, vec.All)
	}
}
