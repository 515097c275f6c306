package lower

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
)

func bindCheck(b *Binding, in *ir.Instr) {
	check := in.Op.(ir.Check)
	if b.int(check.Cond) != 0 {
		return
	}
	if axes, length := b.longestAxes(check.Cond); length > 0 {
		if most := b.mostThatFits(check.Cond, axes, length); most > 0 {
			bound := fmt.Sprintf("%s is %d, and the model takes at most %d: ", joined(axes), length, most)
			check.Message = strings.ReplaceAll(bound, "%", "%%") + check.Message
		}
	}
	b.fail(check.Failure(func(d sym.Dim) any {
		if size := b.int(d); !d.IsConst() {
			return fmt.Sprintf("%d (%v)", size, d)
		}
		return d
	}))
}

// longestAxes returns, of the inputs' axes that cond depends on, those of the greatest length.
func (b *Binding) longestAxes(cond sym.Dim) (axes []sym.Dim, length int) {
	for _, port := range b.program.Inputs {
		for _, d := range port.Shape {
			if port.Name == "" || !d.IsSymbol() || !cond.Mentions(func(part sym.Dim) bool { return part == d }) {
				continue
			}
			if n := b.int(d); n > length {
				axes, length = []sym.Dim{d}, n
			} else if n == length {
				axes = append(axes, d)
			}
		}
	}
	return axes, length
}

// mostThatFits returns the bound that cond puts on the length of some axes, as a table
// of positions does on a text's. It is 0 if what cond asks for is no bound.
func (b *Binding) mostThatFits(cond sym.Dim, axes []sym.Dim, length int) int {
	fails := func(n int) bool {
		env := sym.Env{Symbol: b.env.Symbol}
		for _, d := range axes {
			env.Set(d, int64(n))
		}
		return env.Eval(cond) == 0 || env.Err() != nil
	}
	const least = 8 // shorter lengths often fit by chance
	most := sort.Search(length, func(n int) bool { return fails(n + 1) })
	if most < least || slices.ContainsFunc([]int{most - 1, most / 2, most + 2, length + 1, 2 * length}, func(n int) bool { return fails(n) != (n > most) }) {
		return 0
	}
	return most
}

func joined(dims []sym.Dim) string {
	names := make([]string, len(dims))
	for i, d := range dims {
		names[i] = d.String()
	}
	return strings.Join(names, " = ")
}
