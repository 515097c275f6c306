// Package lower turns instructions into calls of blas, dnn and tensile.
//
// It works in two stages. [Lower] does, once, what no size affects: it packs
// and uploads the weights. [Program.Bind] then takes the sizes of a run, and
// gives the steps that compute it.
package lower

import (
	"errors"
	"fmt"
	"io"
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
		return bindRead, nil
	case ir.Literal, *ir.Weight:
		return l.constant(in)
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
	case ir.Conv:
		return l.conv(in)
	case ir.Pool:
		return bindPool, nil
	}
	return nil, fmt.Errorf("the instruction %s has no lowering", in.Op.Traits().Name)
}

// Program is a graph with its weights on a device. It is immutable.
//
// A run's memory is a list of regions: one for each input, then one for each
// output, then an arena for each segment.
type Program struct {
	Device          *hipgo.Device
	Inputs, Outputs []Port
	Segments        []*Segment
	// OnHost lists the nodes that run in plain Go, whatever the device.
	OnHost []ir.Node

	planOptions []tensile.Option
	owned       []io.Closer
}

// Port is an input or an output.
type Port struct {
	Name string
	ir.Type
}

// A Segment is a run of instructions whose sizes are all known when it starts.
type Segment struct {
	// Symbols are those that get their values just before it: from the inputs'
	// shapes, or from the Read that ended the segment before.
	Symbols []sym.Dim

	instrs     []lowered
	first, end int         // the IDs of its values lie in this range
	kept       []*ir.Value // those that later segments read
}

type lowered struct {
	*ir.Instr
	bind binder
}

// OutputRegion returns the region of an output.
func (p *Program) OutputRegion(output int) int { return len(p.Inputs) + output }

// ArenaRegion returns the region of a segment's arena.
func (p *Program) ArenaRegion(segment int) int { return len(p.Inputs) + len(p.Outputs) + segment }

// lowering is the state of a call of Lower.
type lowering struct {
	*Program
	handle *tensile.Handle
	reads  []int // by value: how many arguments need it at run time
	packed map[packing]io.Closer
}

// Lower loads the weights of a swept graph onto a device. The graph is used up.
func Lower(g *ir.Graph, dev *hipgo.Device, opts ...tensile.Option) (*Program, error) {
	handle, err := tensile.NewHandle(dev, opts...)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	l := &lowering{Program: &Program{Device: dev, planOptions: opts}, handle: handle, reads: make([]int, g.Values), packed: map[packing]io.Closer{}}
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
			return nil, errors.Join(in.Blame(err), l.Close())
		}
		needed = append(needed, lowered{in, bind})
	}
	for _, in := range g.Instrs {
		if weight, ok := in.Op.(*ir.Weight); ok {
			weight.Load = nil // or the program would keep the model alive
		}
	}
	slices.Reverse(needed)
	l.cut(needed)
	if err := handle.Sync(); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l.Program, nil
}

func (l *lowering) isRead(v *ir.Value) bool { return l.reads[v.ID] > 0 }

// cut divides the instructions into segments, and notes the ports.
func (p *Program) cut(instrs []lowered) {
	current := new(Segment)
	p.Segments = []*Segment{current}
	home := make(map[*ir.Value]*Segment)
	for _, in := range instrs {
		current.instrs = append(current.instrs, in)
		for _, arg := range in.Args {
			if s, ok := home[arg]; ok && s != current {
				s.kept = append(s.kept, arg)
			}
		}
		for _, v := range in.Results {
			home[v], current.end = current, v.ID+1
		}
		switch op := in.Op.(type) {
		case ir.Input:
			p.Inputs = append(p.Inputs, Port{op.Name, in.Result().Type})
			current.Symbols = append(current.Symbols, slices.DeleteFunc(slices.Clone(in.Result().Shape), sym.Dim.IsConst)...)
		case ir.Output:
			p.Outputs = append(p.Outputs, Port{op.Name, in.Args[0].Type})
		case ir.Read:
			current = &Segment{Symbols: op.Symbols, first: current.end, end: current.end}
			p.Segments = append(p.Segments, current)
		}
	}
}

// Close frees the weights.
func (p *Program) Close() error {
	var err error
	for _, c := range p.owned {
		err = errors.Join(err, c.Close())
	}
	p.owned, p.Segments = nil, nil
	return err
}
