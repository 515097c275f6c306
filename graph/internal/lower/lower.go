// Package lower turns instructions into calls of blas, dnn and tensile.
//
// It works in two stages. [Lower] does, once, what no size affects: it packs
// and uploads the weights. [Program.Bind] then takes the sizes of a run, and
// gives the steps that compute it.
package lower

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
)

// A binder adds the steps of one instruction to a binding, and defines its results.
type binder func(b *Binding, in *ir.Instr)

// binderFor is the table of lowerings.
func (l *lowering) binderFor(in *ir.Instr) (binder, error) {
	switch in.Op.(type) {
	case ir.Input:
		return bindInput, nil
	case ir.Output:
		return bindOutput, nil
	case ir.Check:
		return bindCheck, nil
	case ir.Read:
		return bindExit, nil
	case ir.If, ir.Loop:
		return l.control(in)
	case ir.Literal, *ir.Weight:
		return l.constant(in), nil
	case ir.Sizes:
		return bindSizes, nil
	case ir.Iota:
		return bindIota, nil
	case ir.Reshape, ir.Broadcast, ir.Transpose, ir.Slice:
		return bindView, nil
	case ir.Map:
		return bindMap, nil
	case ir.Concat:
		return bindConcat, nil
	case ir.Gather:
		return bindGather, nil
	case ir.Reinterpret:
		return bindReinterpret, nil
	case ir.Scatter:
		return bindScatter, nil
	case ir.Scan:
		return bindScan, nil
	case ir.Sort:
		return bindSort, nil
	case *ir.Host:
		l.OnHost = slices.Concat(in.Nodes, l.OnHost)
		return bindHost, nil
	case ir.Reduce:
		return bindReduce, nil
	case ir.Softmax:
		return lowerSoftmax(in), nil
	case ir.LayerNorm:
		return lowerLayerNorm(in), nil
	case ir.MatMul:
		return l.matMul(in)
	case ir.Attention:
		return bindAttention, nil
	case ir.Conv, ir.ConvTranspose:
		return l.conv(in), nil
	case ir.Pool:
		return bindPool, nil
	case ir.ArgPool:
		return bindArgPool, nil
	case ir.LRN:
		return bindLRN, nil
	case ir.RNN:
		return l.rnn(in), nil
	}
	return nil, fmt.Errorf("the instruction %s has no lowering", in.Op.Traits().Name)
}

// lowering is the state of the lowering of one graph.
type lowering struct {
	*Program
	handle *tensile.Handle
	reads  []int // by value: how many arguments need it at run time
	bodies map[*ir.Instr][]*Program
	stored *stored
}

// Lower loads the weights of a swept graph onto a device. The graph is used up.
func Lower(g *ir.Graph, dev *hipgo.Device, opts ...tensile.Option) (*Program, error) {
	handle, err := tensile.NewHandle(dev)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	handle.Stream().SetContext(g.Bounds.Context)
	shared := &Shared{Device: dev, Limits: g.Bounds.Limits, planOptions: opts, slots: map[sym.Dim]int{}, plans: map[planKey]*planned{}}
	l := &lowering{Program: &Program{Shared: shared}, handle: handle, stored: newStored()}
	p, err := l.graph(g)
	if err == nil {
		err = l.loadAll()
	}
	if err = errors.Join(err, handle.Sync()); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	g.Each(func(g *ir.Graph) {
		for _, in := range g.Instrs {
			if weight, ok := in.Op.(*ir.Weight); ok {
				weight.Load, weight.Quantized = nil, nil // or the program would keep the model alive
			}
		}
	})
	return p, nil
}

// graph lowers the main graph or a body.
func (l *lowering) graph(g *ir.Graph) (*Program, error) {
	l = &lowering{
		Program: &Program{Shared: l.Shared}, handle: l.handle, stored: l.stored,
		reads: make([]int, g.Values), bodies: map[*ir.Instr][]*Program{},
	}
	// Backwards, so that a weight which is only read packed is never uploaded as it is.
	var needed []lowered
	for _, in := range slices.Backward(g.Instrs) {
		if !in.Op.Traits().Effect && !slices.ContainsFunc(in.Results, l.isRead) {
			continue
		}
		for _, arg := range in.Args {
			l.reads[arg.ID]++
		}
		bind, err := l.binderFor(in)
		if err != nil {
			return nil, in.Blame(err)
		}
		needed = append(needed, lowered{in, bind})
	}
	slices.Reverse(needed)
	l.cut(needed)
	return l.Program, nil
}

func (l *lowering) isRead(v *ir.Value) bool { return l.reads[v.ID] > 0 }
