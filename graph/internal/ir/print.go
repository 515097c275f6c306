package ir

import (
	"fmt"
	"strings"

	"github.com/shale-go/shale/tensile/expr"
)

func (t Type) String() string { return fmt.Sprintf("%v%v", t.DType, t.Shape) }

func (v *Value) String() string { return fmt.Sprintf("%%%d", v.ID) }

func (op *Weight) String() string { return fmt.Sprintf("{%q}", op.Name) }

func (op Literal) String() string { return fmt.Sprintf("{%x}", op.Bytes) }

func (c Check) String() string { return fmt.Sprintf("{%v}", c.Cond) }

// String returns a line such as "%3 float32[2 8] = matmul %0 %1 %2 out add(result0,arg0)".
func (in *Instr) String() string {
	var line strings.Builder
	for _, v := range in.Results {
		fmt.Fprintf(&line, "%v %v ", v, v.Type)
		if v.Order != nil {
			fmt.Fprintf(&line, "order%v ", v.Order)
		}
		if v.Part != nil {
			fmt.Fprintf(&line, "in %v at %v ", v.Part.Of, v.Part.Start)
		}
	}
	if len(in.Results) > 0 {
		line.WriteString("= ")
	}
	line.WriteString(in.Op.Traits().Name + in.describeOp())
	for _, arg := range in.Args {
		fmt.Fprintf(&line, " %v", arg)
	}
	if in.In != (expr.Expr{}) {
		fmt.Fprintf(&line, " in %v", in.In)
	}
	if in.Out != (expr.Expr{}) {
		fmt.Fprintf(&line, " out %v", in.Out)
	}
	return line.String()
}

// maxPrinted is how many of a literal's elements are shown.
const maxPrinted = 4

func (in *Instr) describeOp() string {
	if len(in.Results) == 1 {
		if floats, ok := in.Result().Floats(); ok {
			if len(floats) > maxPrinted {
				return fmt.Sprintf("%v…", floats[:maxPrinted])
			}
			return fmt.Sprint(floats)
		}
	}
	return strings.TrimSuffix(fmt.Sprint(in.Op), "{}")
}

// String returns the instructions, one on a line.
func (g *Graph) String() string {
	var text strings.Builder
	for _, in := range g.Instrs {
		fmt.Fprintln(&text, in)
		for _, body := range in.Bodies() {
			text.WriteString("  body:\n")
			for line := range strings.Lines(body.String()) {
				text.WriteString("    " + line)
			}
		}
	}
	return text.String()
}
