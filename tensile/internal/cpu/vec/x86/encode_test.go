package x86

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/cpu/vec/vectest"
)

// disassemble returns what GNU objdump makes of text, up to the closing vzeroupper.
func disassemble(t *testing.T, text []byte) []string {
	t.Helper()
	lines := vectest.Disassemble(t, text, "objdump", "-mi386:x86-64", "-Mintel")
	for i, line := range lines {
		words := slices.DeleteFunc(strings.Fields(line), func(w string) bool { return w == "rex" || w == "{evex}" || w == "{vex}" })
		lines[i] = strings.Join(words, " ")
	}
	end := slices.Index(lines, "vzeroupper")
	if end < 0 {
		t.Fatalf("the code does not end in vzeroupper:\n%q", lines)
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
		vectest.Everything(b, isa)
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
