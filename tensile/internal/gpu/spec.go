package gpu

import (
	"embed"
	"fmt"
	"reflect"
	"strings"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

//go:embed *.hip
var files embed.FS

// A spec is all that a kernel's text depends on, besides the target. It is
// comparable, and keys the loaded code.
type spec struct {
	kernel  string // the entry point, and the name of its file
	helpers string // the files that it builds on, separated by spaces
	// constants is a struct of numbers and bools, each tagged with its name in the kernel.
	constants any

	vector    int // elements in a chunk
	slots     int // offsets that the kernel tracks
	wideIndex bool
	listed    int // room for addresses, if each layer of the grid has operands of its own

	operands   [problem.MaxOperands]operand
	firstInput int
	outputs    [problem.MaxOperands]scalar.Expr
	// A pass has a Value, a way to combine values into a result, or both.
	passes [8]nest.Pass
	lines  [2]nest.Line // of a Transform
}

type operand struct {
	dtype  tensor.DType
	source problem.Source
	access access
}

// An access is how an operand is walked along a chunk.
type access uint8

const (
	strided access = iota
	same
	unit
	wide
)

var (
	accessNames = [...]string{strided: "STRIDED", same: "SAME", unit: "UNIT", wide: "WIDE"}
	sourceNames = [...]string{problem.Memory: "MEMORY", problem.Scalar: "SCALAR", problem.Position: "POSITION", problem.Bound: "BOUND"}
)

// source returns the kernel's whole text.
func (s *spec) source(t hipgo.Target) string {
	var b strings.Builder
	body := include("operands " + s.helpers + " " + s.kernel)
	b.WriteString(include("prelude scalar") + "// ---- generated\n")
	if strings.Contains(body, "WARP") { // a kernel that does not care has the same text on every GPU
		fmt.Fprintf(&b, "constexpr int WARP = %d;\n", t.WarpSize)
	}
	s.writeConstants(&b)
	s.writeOperands(&b)
	s.writeFunctions(&b)
	s.writeLines(&b)
	return b.String() + body
}

// include returns the text of the named files.
func include(names string) string {
	var b strings.Builder
	for name := range strings.FieldsSeq(names) {
		text, err := files.ReadFile(name + ".hip")
		if err != nil {
			panic(err)
		}
		fmt.Fprintf(&b, "// ---- %s.hip\n%s\n", name, text)
	}
	return b.String()
}

func (s *spec) writeConstants(b *strings.Builder) {
	index := "i32"
	if s.wideIndex {
		index = "i64"
	}
	fmt.Fprintf(b, "typedef %s Index;\nconstexpr int VECTOR = %d, SLOTS = %d;\n", index, s.vector, s.slots)
	if s.listed > 0 {
		fmt.Fprintf(b, "#define LIST_POINTERS %d\n", s.listed)
	}
	writeFields(b, reflect.ValueOf(s.constants))
}

func writeFields(b *strings.Builder, constants reflect.Value) {
	for field, value := range constants.Fields() {
		if field.Anonymous {
			writeFields(b, value)
		} else {
			fmt.Fprintf(b, "constexpr %v %s = %v;\n", value.Kind(), field.Tag.Get("hip"), value)
		}
	}
}

func (s *spec) writeOperands(b *strings.Builder) {
	var all []int
	for i, op := range s.operands {
		if op.dtype == 0 {
			break
		}
		fmt.Fprintf(b, "typedef %s Stored%[2]d;\nconstexpr Source SOURCE%[2]d = %s;\nconstexpr Access ACCESS%[2]d = %[4]s;\n",
			storedName(op.dtype), i, sourceNames[op.source], accessNames[op.access])
		all = append(all, i)
	}
	writeList(b, "EACH_OPERAND", all)
}

func (s *spec) writeFunctions(b *strings.Builder) {
	var outputs, values, results []int
	var reads uint32
	for i, e := range s.outputs {
		if e != (scalar.Expr{}) {
			outputs = append(outputs, i)
			reads |= writeFunction(b, fmt.Sprint("output", i), e, s.firstInput)
		}
	}
	for i, pass := range s.passes {
		if pass.Value != (scalar.Expr{}) {
			values = append(values, i)
			reads |= writeFunction(b, fmt.Sprint("value", i), pass.Value, s.firstInput)
		}
		if pass.Op != scalar.OpInvalid {
			results = append(results, i)
			writeCombiner(b, i, pass)
		}
	}
	fmt.Fprintf(b, "constexpr u32 INPUTS_READ = %#x;\n", reads)
	var inputs []int
	for i := range s.operands {
		if reads>>i&1 != 0 {
			inputs = append(inputs, i)
		}
	}
	writeList(b, "EACH_INPUT", inputs)
	writeList(b, "EACH_OUTPUT", outputs)
	writeList(b, "EACH_VALUE", values)
	writeList(b, "EACH_RESULT", results)
	b.WriteString("\n")
}

// writeList defines a macro that applies its argument to each number.
func writeList(b *strings.Builder, name string, numbers []int) {
	fmt.Fprintf(b, "#define %s(X)", name)
	for _, i := range numbers {
		fmt.Fprintf(b, " X(%d)", i)
	}
	b.WriteString("\n")
}
