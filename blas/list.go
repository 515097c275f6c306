package blas

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// List returns a batch of matrices that lie anywhere. They must be alike in all
// but their memory, and there must be at least one. A call may mix lists, strided
// batches and single inputs.
func List[T tensor.Element](matrices ...Matrix[T]) Matrix[T] {
	return Matrix[T]{listOf(len(matrices), func(i int) *view { return &matrices[i].view })}
}

// VecList is [List] for vectors.
func VecList[T tensor.Element](vectors ...Vector[T]) Vector[T] {
	return Vector[T]{listOf(len(vectors), func(i int) *view { return &vectors[i].view })}
}

func listOf(count int, entry func(i int) *view) (list view) {
	if count == 0 {
		list.fail(fmt.Errorf("%w: a list needs at least one entry", tensor.ErrShape))
		return list
	}
	list.storage, list.rare = entry(0).storage, &rare{list: make([]hipgo.Span, count)}
	for i := range count {
		switch v := entry(i); {
		case v.err() != nil:
			list.fail(fmt.Errorf("entry %d: %w", i, v.err()))
		case v.count != 1 || v.has(listed):
			list.fail(fmt.Errorf("%w: entry %d is itself a batch", tensor.ErrShape, i))
		case v.storage != list.storage:
			list.fail(fmt.Errorf("%w: entry %d differs from entry 0 in shape, order or strides", tensor.ErrShape, i))
		case list.err() == nil:
			list.rare.list[i] = v.span
		}
	}
	list.batch(count, 0)
	list.flags |= listed
	return list
}

// entry returns the memory of entry i of an operand, which may be a list, a strided batch or one matrix.
func (p *prepared) entry(views []*view, operand, i int) hipgo.Span {
	v := views[operand]
	switch i %= int(v.count); {
	case v.has(listed):
		return v.rare.list[i]
	case p.extents[operand] == 0:
		return hipgo.Span{}
	}
	return from(v.span, i*v.stride*p.dtypes[operand].Size())
}

// listArguments returns a step's arguments for each entry. It takes the scalars from shared.
func (p *prepared) listArguments(s *step, shared []tensile.Arg, views []*view, workspace hipgo.Span) [][]tensile.Arg {
	all, runs := slices.Repeat(shared, p.entries), make([][]tensile.Arg, p.entries)
	for i := range runs {
		runs[i] = all[i*len(shared):][:len(shared)]
		for j, b := range s.arguments {
			if b.source < fromWorkspace {
				runs[i][j] = tensile.Memory(from(p.entry(views, int(b.source), i), b.offset))
			} else if b.source == fromWorkspace {
				runs[i][j] = tensile.Memory(from(workspace, i*p.workspace+b.offset))
			}
		}
	}
	return runs
}

// A claim is the memory of an operand, or of one entry of a list.
type claim struct {
	start          uintptr
	operand, entry int
}

// checkListOverlap sorts the claims by address, and compares each with those that
// still reach it, unless both are inputs.
func (p *prepared) checkListOverlap(views []*view) error {
	claims := make([]claim, 0, p.entries*len(views))
	for i, v := range views {
		switch {
		case p.extents[i] == 0:
		case v.has(listed):
			for entry, span := range v.rare.list {
				claims = append(claims, claim{span.Address(), i, entry})
			}
		default:
			claims = append(claims, claim{v.span.Address(), i, 0})
		}
	}
	slices.SortFunc(claims, func(a, b claim) int { return cmp.Compare(a.start, b.start) })
	var outputs, inputs []claim
	for _, c := range claims {
		ended := func(earlier claim) bool { return earlier.start+uintptr(p.extents[earlier.operand]) <= c.start }
		outputs = slices.DeleteFunc(outputs, ended)
		for _, out := range outputs {
			if err := p.checkApart(out, c); err != nil {
				return err
			}
		}
		if p.routine.operands[c.operand].role&output == 0 {
			inputs = append(inputs, c)
			continue
		}
		outputs, inputs = append(outputs, c), slices.DeleteFunc(inputs, ended)
		for _, in := range inputs {
			if err := p.checkApart(c, in); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *prepared) checkApart(out, other claim) error {
	pair := p.pairOf(out.operand, other.operand)
	inPlace := out.entry == other.entry && out.start == other.start && p.mayCoincide(pair)
	switch {
	case inPlace || !p.footprint(out.operand, out.start).overlaps(p.footprint(other.operand, other.start)):
		return nil
	case out.operand == other.operand:
		return p.routine.blame(out.operand, fmt.Errorf("%w: its entries %d and %d share elements", ErrOverlap, out.entry, other.entry))
	}
	return p.overlapError(pair)
}
