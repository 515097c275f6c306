package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
)

// A scatter's tasks each own a range of the output's rows, and read all the
// indices. So no two write one element, and updates meet in their order.
type scatter struct {
	*nest.Scatter
	combine scalar.Loop // nil to replace
	tasks   int
}

func newScatter(m machine, f *nest.Scatter) step {
	s := &scatter{Scatter: f}
	s.tasks = min(m.shares(float64(f.Rows.Size)*float64(20+f.Columns.Size)), m.threads, max(f.Size, 1))
	if f.Pass != (nest.Pass{}) {
		s.combine = combinerLoop(f.Pass)
	}
	return s
}

func (s *scatter) size() (tasks, scratch int) { return s.tasks, 2 * pieceBytes }

func (s *scatter) do(c *call, task int, scratch unsafe.Pointer) {
	first, end := share(s.Size, s.tasks, task)
	size := s.Operands[nest.ScatterOut].DType.Size()
	for row := range s.Rows.Size {
		index := *(*int64)(unsafe.Add(c.origins[nest.ScatterIndices], 8*row*s.Rows.Strides[nest.ScatterIndices]))
		if uint64(index) >= uint64(s.Size) {
			c.fail(kernel.IndexError(s.Name, index, int64(s.Size)))
			return
		}
		if first <= int(index) && int(index) < end {
			to := unsafe.Add(c.origins[nest.ScatterOut], size*int(index)*s.Stride)
			s.update(to, unsafe.Add(c.origins[nest.ScatterUpdates], size*row*s.Rows.Strides[nest.ScatterUpdates]), scratch)
		}
	}
}

func (s *scatter) update(row, updates, scratch unsafe.Pointer) {
	t, width := s.Operands[nest.ScatterOut].DType, s.Columns.Size
	toStride, fromStride := s.Columns.Strides[nest.ScatterOut], s.Columns.Strides[nest.ScatterUpdates]
	if s.combine == nil && (width == 1 || toStride == 1 && fromStride == 1) {
		copy(bytesAt(row, width*t.Size()), bytesAt(updates, width*t.Size()))
		return
	}
	old, piece := scratch, unsafe.Add(scratch, pieceBytes)
	for i := 0; i < width; i += pieceElements {
		n, to := min(width-i, pieceElements), unsafe.Add(row, i*toStride*t.Size())
		scalar.Loader(t)(piece, unsafe.Add(updates, i*fromStride*t.Size()), fromStride, n)
		if s.combine != nil {
			scalar.Loader(t)(old, to, toStride, n)
			s.combine(piece, scalar.Columns{old, piece}, n)
		}
		scalar.Storer(t)(to, piece, toStride, n)
	}
}
