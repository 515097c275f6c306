package arm64

import (
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/cpu/vec/vectest"
	"github.com/shale-go/shale/tensile/tensor"
)

func disassemble(t *testing.T, b vec.Builder) []string {
	t.Helper()
	text, err := b.Finish()
	if err != nil {
		t.Fatal(err)
	}
	lines := vectest.Disassemble(t, text, "aarch64-linux-gnu-objdump", "-maarch64")
	return lines[:slices.Index(lines, "ret")]
}

// TestAddresses checks the offsets that an instruction can hold itself, and those that it cannot.
func TestAddresses(t *testing.T) {
	b := NEON.New()
	base := b.Args()
	x := b.Load(tensor.Float32, vec.At(base, 32), vec.All)
	b.Store(tensor.Float32, vec.At(base, -4), x, vec.All)
	b.Store(tensor.Float32, vec.At(base, 1<<20), x, vec.All)
	b.Store(tensor.Float64, vec.Address{Base: base, Index: base, Scale: 8, Offset: 16}, x, vec.Part{Count: base})
	want := []string{
		"add x0, x0, #0x0",
		"ldr q0, [x0, #32]",
		"sub x16, x0, #0x4", "str q0, [x16]",
		"mov x17, #0x0", "movk x17, #0x10, lsl #16", "add x16, x0, x17", "str q0, [x16]",
		"add x16, x0, x0, lsl #3", "add x16, x16, #0x10",
		"cmp x0, #0x0", "b.le 0x40", "st1 {v0.d}[0], [x16], #8",
		"cmp x0, #0x1", "b.le 0x40", "st1 {v0.d}[1], [x16], #8",
	}
	if got := disassemble(t, b); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// TestOpcodes checks that every instruction disassembles under its own name, or an alias.
func TestOpcodes(t *testing.T) {
	aliases := map[string]string{"subs": "cmp", "orr": "mov"}
	b := NEONDot.New().(*builder)
	vectest.Everything(b, NEONDot)
	lines := disassemble(t, b)
	instrs := slices.DeleteFunc(b.program.Instrs, func(in instr) bool { return b.vanishes(&in) })
	if len(lines) != len(instrs) {
		t.Fatalf("%d instructions disassemble as %d", len(instrs), len(lines))
	}
	for i, in := range instrs {
		name, _, _ := strings.Cut(strings.Fields(lines[i])[0], ".")
		if want := in.Encoding.name; name != want && name != aliases[want] {
			t.Errorf("%s disassembles as %q", want, lines[i])
		}
	}
}
