package onnx

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/onnx/proto"
	"github.com/shale-go/shale/hipgo"
)

type functionKey struct{ domain, name, overload string }

func functionsOf(m *proto.Model) map[functionKey]*proto.Function {
	functions := make(map[functionKey]*proto.Function)
	for _, f := range m.Functions {
		functions[functionKey{f.Domain, f.Name, f.Overload}] = f
	}
	return functions
}

// latestOpset is the last version of the standard operators that the importers were written from.
const latestOpset = 26

// Check lists, in one error, all the operators that the model needs and shale lacks.
func Check(m *proto.Model) error {
	if opset := m.Opsets[""]; opset > latestOpset {
		hipgo.Logger().Warn("the model's opset is later than this shale knows; an operator that has changed since will have its old meaning",
			"opset", opset, "read as", latestOpset)
	}
	functions := functionsOf(m)
	missing := make(map[string][]*proto.Node)
	visited := make(map[*proto.Function]bool)
	for pending := slices.Clone(m.Graph.Nodes); len(pending) > 0; pending = pending[1:] {
		n := pending[0]
		name := OperatorOf(n)
		switch f := functions[functionKey{n.Domain, n.OpType, n.Overload}]; {
		case f == nil && operators[name] == nil:
			missing[name] = append(missing[name], n)
		case f != nil && !visited[f]:
			visited[f], pending = true, append(pending, f.Nodes...)
		}
		for _, a := range n.Attributes {
			if a.Graph != nil {
				pending = append(pending, a.Graph.Nodes...)
			}
		}
	}
	var list []string
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		nodes := missing[name]
		where := fmt.Sprintf("node %q", NameOf(nodes[0]))
		if len(nodes) > 1 {
			where += fmt.Sprintf(" and %d more", len(nodes)-1)
		}
		list = append(list, fmt.Sprintf("%s (%s)", strings.Trim(strconv.Quote(name), `"`), where))
	}
	if len(list) > 0 {
		return fmt.Errorf("%w: the model needs operators that shale lacks; export it without %s", errs.ErrUnsupported, strings.Join(list, ", "))
	}
	return nil
}
