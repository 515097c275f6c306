package blas

import (
	"cmp"
	"fmt"
)

// A pair is an output, and another operand that must be apart from it.
type pair struct {
	output, other int
	// Their extents meet if other starts up to before bytes ahead of output, or less than width bytes after that.
	before, width uintptr
}

// meets reports whether the extents of a pair, at those addresses, share a byte.
func (p *pair) meets(out, other uintptr) bool { return other+p.before-out < p.width }

func (p *prepared) pairOf(output, other int) pair {
	before := uintptr(p.extents[other] - 1)
	return pair{output, other, before, before + uintptr(p.extents[output])}
}

func (p *prepared) choosePairs() {
	operands := p.routine.operands
	for i, out := range operands {
		for j, other := range operands {
			if out.role&output != 0 && (other.role&output == 0 || j < i) && p.extents[i] > 0 && p.extents[j] > 0 {
				p.pairs = append(p.pairs, p.pairOf(i, j))
			}
		}
	}
}

// checkMemory checks what a signature cannot say: that each view is long enough
// and on the device, and that the outputs are apart from everything else.
func (p *prepared) checkMemory(views []*view) error {
	for i, v := range views {
		if p.extents[i] == 0 {
			continue
		}
		if err := cmp.Or(v.checkLength(p.dtypes[i], p.extents[i]), v.checkDevice(p.runsOn)); err != nil {
			return p.routine.blame(i, err)
		}
	}
	if p.entries > 0 {
		return p.checkListOverlap(views)
	}
	for _, pair := range p.pairs {
		out, other := views[pair.output].span.Address(), views[pair.other].span.Address()
		if pair.meets(out, other) && p.collide(pair, out, other) {
			return p.overlapError(pair)
		}
	}
	return nil
}

// collide reports whether the operands of a pair, at those addresses, share elements that they must not.
func (p *prepared) collide(pair pair, out, other uintptr) bool {
	if out == other && p.mayCoincide(pair) {
		return false
	}
	return p.footprint(pair.output, out).overlaps(p.footprint(pair.other, other))
}

// mayCoincide reports whether each element of an input would be read just before it is written.
func (p *prepared) mayCoincide(pair pair) bool {
	out, in := p.operands[pair.output], p.operands[pair.other]
	out.flags, in.flags = out.flags&^conjugated, in.flags&^conjugated
	return p.routine.operands[pair.other].role&mayBeOutput != 0 && out == in && p.dtypes[pair.output] == p.dtypes[pair.other]
}

// footprint is that of an operand, or of one entry of a list.
func (p *prepared) footprint(operand int, address uintptr) footprint {
	return p.operands[operand].footprint(address, p.dtypes[operand].Size())
}

func (p *prepared) overlapError(pair pair) error {
	return p.routine.blame(pair.output, fmt.Errorf("%w: it shares elements with %s", ErrOverlap, p.routine.operands[pair.other].name))
}

// A footprint is the bytes that a view covers: its address plus any sum of
// multiples of its three strides.
type footprint struct {
	address uintptr
	terms   [3]term
}

// A term is the multiples of stride, from 0 to most·stride.
type term struct{ stride, most int }

// footprint is defined for a checked view that has elements, of size bytes each.
func (s *storage) footprint(address uintptr, size int) footprint {
	return footprint{address, [3]term{{s.stride * size, int(s.count) - 1}, {max(s.ld, -s.ld) * size, s.lines - 1}, {1, s.length*size - 1}}}
}

// overlapsItself reports whether two matrices of a checked batch share a byte.
// If any two do, then so do the first and one of the rest.
func (s *storage) overlapsItself(size int) bool {
	if s.count < 2 || s.lines == 0 || s.length == 0 {
		return false
	}
	first, rest := *s, *s
	first.count, rest.count = 1, s.count-1
	return first.footprint(0, size).overlaps(rest.footprint(uintptr(s.stride*size), size))
}

// overlaps reports, exactly, whether f and g share a byte. Counting f's bytes up
// from its first and g's down from its last, they do if steps of both kinds can
// add up to the distance between those two.
func (f footprint) overlaps(g footprint) bool {
	var sum series
	for i := range f.terms {
		sum.add(f.terms[i])
		sum.add(g.terms[i])
	}
	return reaches(sum.terms[:sum.count], int(g.address-f.address)+reach(g.terms[:]))
}

// A series holds terms of distinct strides, the longest first. Blocks of one
// matrix have the same strides, which leaves reaches two tries for each.
type series struct {
	terms [6]term
	count int
}

func (s *series) add(t term) {
	if t.stride == 0 || t.most == 0 {
		return
	}
	for i := range s.terms[:s.count] {
		switch other := &s.terms[i]; {
		case other.stride == t.stride:
			other.most += t.most
			return
		case other.stride < t.stride:
			*other, t = t, *other
		}
	}
	s.terms[s.count] = t
	s.count++
}

// reach returns the largest sum of terms.
func reach(terms []term) int {
	sum := 0
	for _, t := range terms {
		sum += t.stride * t.most
	}
	return sum
}

// reaches reports whether one multiple from each term can add up to target.
func reaches(terms []term, target int) bool {
	if len(terms) == 0 || target < 0 {
		return target == 0
	}
	first, rest := terms[0], terms[1:]
	if first.stride == 1 {
		return target <= first.most
	}
	slack := reach(rest)
	for n := min(first.most, target/first.stride); n >= 0 && target-n*first.stride <= slack; n-- {
		if reaches(rest, target-n*first.stride) {
			return true
		}
	}
	return false
}
