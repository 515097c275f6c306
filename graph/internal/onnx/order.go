package onnx

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/onnx/proto"
)

// Sorted returns each node after those that it reads: some exporters list
// them out of order. It keeps its own stack, which a long chain cannot overflow.
func Sorted(nodes []*proto.Node) (sorted []*proto.Node, err error) {
	producers := make(map[string]*proto.Node)
	for _, n := range nodes {
		for _, name := range n.Outputs {
			producers[name] = n
		}
	}
	delete(producers, "")
	started, done := make(map[*proto.Node]bool), make(map[*proto.Node]bool)
	pending := slices.Clone(nodes)
	for slices.Reverse(pending); len(pending) > 0; {
		n := pending[len(pending)-1]
		if started[n] {
			if pending = pending[:len(pending)-1]; !done[n] {
				sorted = append(sorted, n)
			}
			done[n] = true
			continue
		}
		started[n] = true
		for _, name := range slices.Backward(NamesRead(n)) {
			switch producer := producers[name]; {
			case producer == nil || done[producer]:
			case started[producer]:
				return nil, fmt.Errorf("%v: %w: its input %q depends on itself", ir.Node{Name: NameOf(n), OpType: n.OpType}, errs.ErrModel, name)
			default:
				pending = append(pending, producer)
			}
		}
	}
	return sorted, nil
}
