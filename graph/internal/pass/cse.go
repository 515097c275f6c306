package pass

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/expr"
)

// mergeDuplicates computes once what several instructions compute alike.
func mergeDuplicates(g *ir.Graph) {
	type likeness struct {
		text    string
		in, out expr.Expr
	}
	seen := make(map[likeness][]*ir.Instr)
	g.Rewrite(func(_ *ir.Builder, in *ir.Instr) *ir.Value {
		if _, isWeight := in.Op.(*ir.Weight); isWeight || in.Op.Traits().Effect {
			return nil
		}
		key := likeness{fmt.Sprint(in.Op.Traits().Name, in.Op, in.Args, in.Result().Type), in.In, in.Out}
		for _, earlier := range seen[key] {
			// Text narrows the search, but proves nothing: it cuts long sizes short.
			if slices.Equal(earlier.Args, in.Args) && earlier.Result().Equal(in.Result().Type) && reflect.DeepEqual(earlier.Op, in.Op) {
				return earlier.Result()
			}
		}
		seen[key] = append(seen[key], in)
		return nil
	})
}
