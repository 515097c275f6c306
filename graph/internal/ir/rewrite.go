package ir

import "slices"

// A Rule looks at one instruction that has a single result, and returns a value
// of the same type to stand for that result, or nil to keep it. What it builds
// goes where the instruction was.
type Rule func(b *Builder, in *Instr) *Value

// Rewrite applies a rule to each instruction in order, and then removes the
// dead ones. The rule sees the arguments as earlier rewrites left them, with
// their Uses up to date. It takes time in proportion to the graph's length.
func (g *Graph) Rewrite(rule Rule) {
	old := g.Instrs
	g.Instrs = make([]*Instr, 0, len(old))
	b := NewBuilder(g)
	replaced := make(map[*Value]*Value)
	for _, in := range old {
		Rethrow(g.Bounds.Context.Err())
		for i, arg := range in.Args {
			if v, ok := replaced[arg]; ok {
				in.Args[i] = v
			}
		}
		if check, ok := in.Op.(Check); ok {
			b.checked[check.Cond] = true
		}
		var v *Value
		if b.Nodes = in.Nodes; len(in.Results) == 1 {
			v = rule(b, in)
		}
		if v == nil {
			g.Instrs = append(g.Instrs, in)
			continue
		}
		replaced[in.Result()] = v
		v.Uses += in.Result().Uses
		in.Result().Uses = 0
		in.release()
	}
	g.Sweep()
}

func (in *Instr) isDead() bool {
	return !in.Op.Traits().Effect && !slices.ContainsFunc(in.Results, func(v *Value) bool { return v.Uses > 0 })
}

// release takes back the uses that a dead instruction made, and so on for those that die of it.
func (in *Instr) release() {
	for dead := []*Instr{in}; len(dead) > 0; dead = dead[1:] {
		for _, arg := range dead[0].Args {
			if arg.Uses--; arg.Uses == 0 && arg.Def.isDead() {
				dead = append(dead, arg.Def)
			}
		}
	}
}

// Sweep removes the instructions that nothing needs, counts the uses of each
// value afresh, and numbers the values in order.
func (g *Graph) Sweep() {
	for _, in := range g.Instrs {
		for _, v := range in.Results {
			v.Uses = 0
		}
	}
	for _, in := range slices.Backward(g.Instrs) {
		if !in.isDead() {
			for _, arg := range in.Args {
				arg.Uses++
			}
		}
	}
	g.Instrs = slices.DeleteFunc(g.Instrs, (*Instr).isDead)
	g.Values = 0
	for _, in := range g.Instrs {
		for _, v := range in.Results {
			v.ID = g.Values
			g.Values++
		}
	}
}

// Extract returns a new graph whose one output is the constant v.
func Extract(v *Value) *Graph {
	b := NewBuilder(&Graph{Bounds: v.Def.Bounds})
	b.Output(0, "", b.copyConstant(v, map[*Value]*Value{}))
	return b.Graph
}

// copyConstant builds a constant of another graph again, and all that it is
// computed from, but for what copies holds already.
func (b *Builder) copyConstant(v *Value, copies map[*Value]*Value) *Value {
	for pending := []*Value{v}; len(pending) > 0; {
		top, waiting := pending[len(pending)-1], len(pending)
		for _, arg := range top.Def.Args {
			if copies[arg] == nil {
				pending = append(pending, arg)
			}
		}
		if len(pending) > waiting {
			continue
		}
		if pending = pending[:waiting-1]; copies[top] == nil {
			b.copyInstr(top.Def, copies)
		}
	}
	return copies[v]
}

func (b *Builder) copyInstr(from *Instr, copies map[*Value]*Value) {
	in := &Instr{Op: from.Op, In: from.In, Out: from.Out, Nodes: from.Nodes}
	if weight, ok := in.Op.(*Weight); ok {
		in.Op = new(*weight) // lowering uses a Weight up
	}
	for _, arg := range from.Args {
		in.Args = append(in.Args, copies[arg])
	}
	var types []Type
	for _, result := range from.Results {
		types = append(types, result.Type)
	}
	for i, v := range b.Add(in, types...).Results {
		copies[from.Results[i]], v.Ints = v, from.Results[i].Ints
	}
}
