package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/fold"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// WithHalves adds to passes the one that makes a target store float32 values in a half type.
//
// Expressions and sums are float32 whatever the type in memory, so once all is fused the
// pass changes only the types of values: each cast is part of a load or a store.
func WithHalves(passes []Pass, half tensor.DType, target hipgo.Target) []Pass {
	halve := func(g *ir.Graph) {
		h := halving{
			half: half, everywhere: target.IsGPU(),
			operands: target.IsGPU() || half == tensor.BFloat16 && target.Features.Has(hipgo.BF16),
			extreme:  findExtremes(g, half), groups: map[*ir.Value]*group{}, copies: map[*ir.Value]*ir.Value{},
		}
		h.run(g)
	}
	return slices.Insert(slices.Clone(passes), position(passes, "layout"), Pass{"half", halve})
}

type halving struct {
	half tensor.DType
	// Weights are always halved. With operands, so is what they multiply, for the
	// sake of an instruction; and with everywhere, all that passes between layers.
	operands, everywhere bool

	extreme map[*ir.Value]bool
	groups  map[*ir.Value]*group
	copies  map[*ir.Value]*ir.Value // in the half type
}

// A group is values that must have one type, as views of one memory do.
type group struct {
	merged *group
	pinned bool // it must stay float32
	wanted bool // a product needs it halved
	gains  bool // halving it would save bandwidth
	frail  bool // which is not worth the digits
}

func (h *halving) groupOf(v *ir.Value) *group {
	g := h.groups[v]
	if g == nil {
		g = new(group)
	}
	for ; g.merged != nil; g = g.merged {
		if g.merged.merged != nil {
			g.merged = g.merged.merged
		}
	}
	h.groups[v] = g
	return g
}

func (h *halving) join(v, w *ir.Value) {
	if g, other := h.groupOf(v), h.groupOf(w); g != other {
		other.merged = g
	}
}

func (h *halving) run(g *ir.Graph) {
	for _, in := range g.Instrs {
		for _, v := range sameTypeAsResult(in) {
			h.join(v, in.Result())
		}
	}
	for _, in := range g.Instrs {
		h.constrain(in)
	}
	for _, in := range g.Instrs {
		h.wish(in)
	}
	var halved []*ir.Value
	for v := range h.groups {
		if g := h.groupOf(v); !g.pinned && (g.wanted || g.gains && !g.frail) {
			halved = append(halved, v)
		}
	}
	for _, v := range halved {
		v.DType = h.half
	}
	instrs, b := g.Instrs, ir.NewBuilder(g)
	g.Instrs = nil
	for _, in := range instrs {
		b.Nodes = in.Nodes
		h.convertOperands(b, in)
		g.Instrs = append(g.Instrs, in)
	}
	g.Sweep()
}

// sameTypeAsResult returns the arguments whose elements in passes on as they are.
func sameTypeAsResult(in *ir.Instr) []*ir.Value {
	switch op := in.Op.(type) {
	case ir.Gather:
		if !in.Args[0].Constant {
			return in.Args[:1]
		}
	case ir.Concat: // the other parts are copied, which converts them
		return slices.DeleteFunc(slices.Clone(in.Args), func(part *ir.Value) bool { return !writesAnywhere(part.Def.Op, op.Axis) })
	}
	if in.Op.Traits().View {
		return in.Args
	}
	return nil
}

// constrain pins the values that in can take or give only as they are.
func (h *halving) constrain(in *ir.Instr) {
	readsAny, writesAny := false, in.Op.Traits().Out
	switch in.Op.(type) {
	case ir.MatMul, ir.Conv, ir.ConvTranspose, ir.Attention:
		readsAny, writesAny = h.isFloat(in.Operands()...), true
	case ir.Pool, ir.Concat, ir.Gather, ir.Reshape, ir.Broadcast, ir.Transpose, ir.Slice:
		readsAny, writesAny = true, true
	}
	for _, v := range in.Operands() {
		if !readsAny {
			h.groupOf(v).pinned = true
		}
	}
	for _, v := range in.Results {
		if !writesAny || v.DType != tensor.Float32 || v.Constant || h.extreme[v] {
			h.groupOf(v).pinned = true
		}
	}
}

func (h *halving) isFloat(values ...*ir.Value) bool {
	return !slices.ContainsFunc(values, func(v *ir.Value) bool { return v.DType != tensor.Float32 && v.DType != h.half })
}

// multipliesHalves reports whether in is a product that should have both its operands halved.
func (h *halving) multipliesHalves(in *ir.Instr) bool {
	return isContraction(in) && h.isFloat(in.Args[:2]...) && !h.extreme[in.Args[0]] && !h.extreme[in.Args[1]] &&
		(h.everywhere || h.operands && hasWeights(in))
}

func hasWeights(in *ir.Instr) bool { return in.Args[0].Constant || in.Args[1].Constant }

// smallestTable is the fewest elements for which a table counts as embeddings. Smaller
// ones hold such things as anchors and positions, whose every digit may matter.
const smallestTable = 1 << 16

// wish notes what in would gain from halves.
func (h *halving) wish(in *ir.Instr) {
	if h.multipliesHalves(in) {
		h.groupOf(in.Args[0]).wanted, h.groupOf(in.Args[1]).wanted = true, true
	}
	gains := false
	switch op := in.Op.(type) {
	case ir.Gather:
		gains = in.Args[0].Constant && !in.Args[0].Len().Within(0, smallestTable-1)
	case ir.MatMul, ir.Conv, ir.ConvTranspose:
		gains = h.everywhere && hasWeights(in)
	case ir.Pool:
		gains = h.everywhere
	case ir.LayerNorm:
		// Before an RMS normalisation comes a language model's residual stream, which reaches
		// tens of thousands, and whose largest elements later layers cancel.
		gains = h.everywhere
		if op.RMS {
			h.spare(in.Args)
		}
	case ir.Attention:
		for _, v := range in.Operands() {
			h.groupOf(v).wanted = h.groupOf(v).wanted || h.everywhere
		}
	case ir.Softmax: // an error in its input is magnified
		h.spare(in.Args)
	}
	if gains {
		h.groupOf(in.Result()).gains = true
	}
}

// spare leaves values in float32, unless a product needs them.
func (h *halving) spare(values []*ir.Value) {
	for _, v := range values {
		h.groupOf(v).frail = h.groupOf(v).frail || !is[ir.Gather](v)
	}
}

// convertOperands gives in halved copies of the weights, and of the operands that had to stay float32.
func (h *halving) convertOperands(b *ir.Builder, in *ir.Instr) {
	var operands []*ir.Value
	switch in.Op.(type) {
	case ir.Gather:
		if in.Result().DType == h.half {
			in.Args[0] = h.copyOf(b, in.Args[0])
		}
	case ir.MatMul, ir.Conv, ir.ConvTranspose:
		operands = in.Args[:2]
	case ir.RNN:
		if !h.everywhere { // its states stay float32, so matrix cores could not use them
			operands = in.Args[ir.RNNW : ir.RNNR+1]
		}
	}
	if !h.isFloat(operands...) {
		return
	}
	both := h.multipliesHalves(in)
	for i, v := range operands {
		if both || v.Constant && !h.extreme[v] {
			operands[i] = h.copyOf(b, v)
		}
	}
}

func (h *halving) copyOf(b *ir.Builder, v *ir.Value) *ir.Value {
	if v.DType == h.half {
		return v
	}
	if h.copies[v] == nil {
		switch {
		case v.Def.Op.Traits().View && (v.Source().Constant || is[ir.Broadcast](v)):
			h.copies[v] = b.Emit(v.Def.Op, ir.Type{DType: h.half, Shape: v.Shape}, h.copyOf(b, v.Def.Args[0]))
		case v.IsQuantized():
			h.copies[v] = b.Converted(v, h.half)
		case v.Constant:
			h.copies[v] = fold.Constant(b, b.Cast(v, h.half))
		default:
			h.copies[v] = b.Cast(v, h.half)
		}
	}
	return h.copies[v]
}
