package x86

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

// disassemble returns what GNU objdump makes of text, up to the closing vzeroupper.
func disassemble(t *testing.T, text []byte) []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "code")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("objdump", "-D", "-bbinary", "-mi386:x86-64", "-Mintel", "--no-show-raw-insn", path).Output()
	if err != nil {
		t.Skipf("no objdump for x86-64: %v", err)
	}
	var lines []string
	for _, m := range regexp.MustCompile(`(?m)^ *[0-9a-f]+:\t([^#\n]*)`).FindAllStringSubmatch(string(out), -1) {
		words := slices.DeleteFunc(strings.Fields(m[1]), func(w string) bool { return w == "rex" || w == "{evex}" || w == "{vex}" })
		lines = append(lines, strings.Join(words, " "))
	}
	end := slices.Index(lines, "vzeroupper")
	if end < 0 {
		t.Fatalf("the code does not end in vzeroupper:\n%s", out)
	}
	return lines[:end]
}

// TestFields checks the register numbers and addresses that need a prefix bit or a special form.
func TestFields(t *testing.T) {
	const rsp, rbp = 4, 5
	vector := func(op opcode, bytes uint8, registers ...uint8) encoding {
		e := encoding{kind: vectorOp, op: op, bytes: bytes, touched: bytes}
		copy(e.fixed[:], registers)
		return e
	}
	memory := func(e encoding, offset int32) encoding {
		e.rm, e.offset = inMemory, offset
		return e
	}
	masked := memory(vector(vmovups, 64, 17, 0, 9), 64)
	masked.mask, masked.zeroing = 3, true
	cases := []struct {
		want string
		evex bool
		e    encoding
	}{
		{"vaddps ymm1,ymm2,ymm3", false, vector(vadd, 32, 1, 2, 3)},
		{"vaddpd ymm9,ymm14,ymm3", false, vector(vadd.sized(8), 32, 9, 14, 3)},
		{"vfmadd231pd ymm0,ymm15,ymm8", false, vector(vfmadd231.sized(8), 32, 0, 15, 8)},
		{"vmovups ymm0,YMMWORD PTR [r12]", false, memory(vector(vmovups, 32, 0, 0, 8+rsp), 0)},
		{"vmovups ymm0,YMMWORD PTR [r13+0x0]", false, memory(vector(vmovups, 32, 0, 0, 8+rbp), 0)},
		{"vmovups ymm0,YMMWORD PTR [rax-0x80]", false, memory(vector(vmovups, 32), -128)},
		{"vmovups ymm0,YMMWORD PTR [rax+0x80]", false, memory(vector(vmovups, 32), 128)},
		{"vaddps zmm31,zmm16,zmm24", true, vector(vadd, 64, 31, 16, 24)},
		{"vmulpd zmm16,zmm15,zmm17", true, vector(vmul.sized(8), 64, 16, 15, 17)},
		{"vmovups zmm17{k3}{z},ZMMWORD PTR [r9+0x40]", true, masked},
		{"vmovups zmm0,ZMMWORD PTR [rax+0x20]", true, memory(vector(vmovups, 64), 32)},
		{"vmovups zmm0,ZMMWORD PTR [rax+0x2000]", true, memory(vector(vmovups, 64), 128*64)},
		{"mov r15,QWORD PTR [rdi+0x10]", true, memory(encoding{op: movLoad, fixed: [5]uint8{15, 0, 7}}, 16)},
		{"mov BYTE PTR [rax],dil", false, memory(encoding{op: movByte, fixed: [5]uint8{7}}, 0)},
	}
	for _, c := range cases {
		a := assembler{program: &vec.Program[encoding]{Instrs: []instr{{Encoding: c.e}}}, evex: c.evex}
		if got := disassemble(t, a.assemble(nil)); !slices.Equal(got, []string{c.want}) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

// everything uses each method of b with each type that it takes.
func everything(b vec.Builder, isa *vec.ISA) {
	count := b.LoadWord(vec.At(b.Args(), 8))
	from := vec.Address{Base: b.Args(), Index: b.ConstWord(3), Scale: 4, Offset: 64}
	b.Prefetch(from, 2)
	for t := range elements {
		for _, part := range []vec.Part{vec.All, b.First(count, t.Compute())} {
			b.Store(t, from, b.Keep(t.Compute(), part, b.Load(t, from, part), b.Splat(t, from)), part)
		}
	}
	for _, d := range isa.Dots {
		x := b.LoadGroups(d, from)
		b.AddDot(d, x, x, x)
	}
	shared := []scalar.Op{
		scalar.OpAdd, scalar.OpSub, scalar.OpMul, scalar.OpNeg, scalar.OpAbs, scalar.OpMin, scalar.OpMax, scalar.OpEqual,
		scalar.OpLess, scalar.OpLessEqual, scalar.OpAnd, scalar.OpOr, scalar.OpXor, scalar.OpNot, scalar.OpSelect,
	}
	floats := slices.Concat(shared, []scalar.Op{scalar.OpDiv, scalar.OpMulAdd, scalar.OpSqrt, scalar.OpFloor, scalar.OpAtLeast})
	for t, ops := range map[tensor.DType][]scalar.Op{
		tensor.Int32:   slices.Concat(shared, []scalar.Op{scalar.OpShiftLeft, scalar.OpShiftRight, scalar.OpToFloat}),
		tensor.Float32: slices.Concat(floats, []scalar.Op{scalar.OpTruncate, scalar.OpRoundToHalf}),
		tensor.Float64: floats,
	} {
		x := b.Load(t, from, vec.All)
		for _, op := range ops {
			x = b.Apply(op, t, x, b.Const(t, scalar.Value{1}), x)
		}
		b.AddProduct(t, x, x, x)
		b.SubtractProduct(t, x, x, x)
		for _, bytes := range []int{4, 8, 16} {
			x, _ = b.Exchange(x, x, bytes)
		}
		b.Store(t, from, x, vec.All)
	}
}

// TestOpcodes checks that every vector instruction disassembles under its own
// name, and reaches the address that was asked for.
func TestOpcodes(t *testing.T) {
	// The disassembler spells out the lane type and the predicate, and EVEX renames one.
	stem := regexp.MustCompile(`^(vcmp|vrndscale|vround|vpmovm2|vbroadcast|vmovdqu).*|p[sd]$`)
	family := func(name string) string {
		return strings.Replace(stem.ReplaceAllString(name, "$1"), "vrndscale", "vround", 1)
	}
	for name, isa := range map[string]*vec.ISA{
		"avx2": ISA(Options{}), "avx2 vnni": ISA(Options{VNNI: true}),
		"avx512": ISA(Options{AVX512: true}), "avx512 all": ISA(Options{true, true, true}),
	} {
		b := isa.New().(*builder)
		everything(b, isa)
		text, err := b.Finish()
		if err != nil {
			t.Fatal(name, err)
		}
		lines := disassemble(t, text)
		for _, in := range b.program.Instrs {
			e, r := in.Encoding, in.Operands
			vanishes := in.Role == vec.Move && e.rm == inRegister &&
				(r[rmField].Reg == 0 || b.program.Machine(r[regField].Reg) == b.program.Machine(r[rmField].Reg))
			if e.kind == label || vanishes {
				continue
			}
			line := lines[0]
			lines = lines[1:]
			if e.kind == vectorOp && family(strings.Fields(line)[0]) != family(e.op.name) {
				t.Errorf("%s: %s disassembles as %q", name, e.op.name, line)
			}
			if r[indexField].Reg != 0 && !strings.Contains(line, "*4+0x40]") {
				t.Errorf("%s: %q has lost its address", name, line)
			}
		}
		if len(lines) > 0 {
			t.Errorf("%s: instructions are left over: %q", name, lines)
		}
	}
}
