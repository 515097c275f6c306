package blas

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/shale-go/shale/tensile/tensor"
)

// A routine is what the shared call path needs to know of a BLAS routine.
type routine struct {
	name     string
	operands []operand
	// plan lists the kernels for operands that have passed every check, and have elements to write.
	plan func(p *planner, x []part)
	// replay adds the flags of "shale blas" that are not common to all routines.
	replay func(l *line)
	// elementwise says that it takes one or two vectors, and treats each element by itself.
	elementwise bool
	// likely is tried before the cache, since the processor can start on it without waiting for a hash.
	likely atomic.Pointer[prepared]
}

// An operand is what a routine asks of one of its arguments.
type operand struct {
	name string
	// shape has a letter or a digit for the rows and, of a matrix, one for the
	// columns. A letter stands for the same size wherever it appears.
	shape string
	role  role
}

type role uint8

const (
	input  role = 0
	output role = 1 << iota
	triangle
	mayBeUnit
	mayBeOutput // it may be the very same view as the output
)

// maxViews is the most operands that a routine has.
const maxViews = 5

func (r *routine) blame(operand int, err error) error {
	return fmt.Errorf("%s: %s: %w", r.name, r.operands[operand].name, err)
}

// check returns the part that s describes, if it can play o's role.
func (o *operand) check(s *storage, t tensor.DType) (part, error) {
	p, err := s.part(t)
	switch {
	case err != nil:
	case o.role&triangle != 0 && !s.has(anyTriangle):
		err = fmt.Errorf("%w: it must be a triangle: use Lower or Upper", tensor.ErrShape)
	case o.role&triangle == 0 && s.has(anyTriangle):
		err = fmt.Errorf("%w: it must be a whole matrix, not a triangle", tensor.ErrShape)
	case o.role&mayBeUnit == 0 && s.has(unitDiagonal):
		err = fmt.Errorf("%w: it cannot have a unit diagonal", tensor.ErrShape)
	case o.role&output == 0:
	case s.ld == 0 && s.lines > 1 && s.length > 0:
		err = fmt.Errorf("%w: the increment of an output must not be 0", ErrStride)
	case !s.has(listed) && s.overlapsItself(t.Size()):
		err = fmt.Errorf("%w: the entries of its batch, %d elements apart, share elements", ErrOverlap, s.stride)
	}
	return p, err
}

// checkShapes checks that the parts have the shapes that r asks for.
func (r *routine) checkShapes(parts []part) error {
	var sizes [128]int // one more than what each letter stands for
	fits := true
	for i, o := range r.operands {
		for axis, name := range []byte(o.shape) {
			size := [2]int{parts[i].rows, parts[i].cols}[axis]
			if name <= '9' {
				sizes[name] = int(name-'0') + 1
			} else if sizes[name] == 0 {
				sizes[name] = size + 1
			}
			fits = fits && sizes[name] == size+1
		}
	}
	if fits {
		return nil
	}
	var have, want []string
	for i, o := range r.operands {
		if len(o.shape) == 1 {
			have, want = append(have, fmt.Sprintf("%s has %d elements", o.name, parts[i].rows)), append(want, o.shape)
		} else {
			have = append(have, fmt.Sprintf("%s is %d×%d", o.name, parts[i].rows, parts[i].cols))
			want = append(want, o.shape[:1]+"×"+o.shape[1:])
		}
	}
	return fmt.Errorf("%s: %w: %s; they must be %s", r.name, tensor.ErrShape, enumerate(have), enumerate(want))
}

// enumerate returns text such as "a, b and c".
func enumerate(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " and " + words[last]
}

// batchCount returns the size of the outputs' batch, which an input must match or serve all of.
func (r *routine) batchCount(parts []part) (int, error) {
	lead := 0
	for r.operands[lead].role&output == 0 {
		lead++
	}
	count := parts[lead].count
	for i, o := range r.operands {
		if n := parts[i].count; n != count && (n != 1 || o.role&output != 0) {
			return 0, r.blame(i, fmt.Errorf("%w: it is a batch of %d, and %s a batch of %d", tensor.ErrShape, n, r.operands[lead].name, count))
		}
	}
	return count, nil
}
