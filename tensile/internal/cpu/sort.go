package cpu

import (
	"cmp"
	"math"
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// A sorter keeps a short list of a row's candidates. Whenever that fills, it is
// sorted and cut, and from then on most elements fail one comparison with its last.
type sorter struct {
	lines
	count, room int
	flip        uint64 // all ones to descend
}

// A candidate's key orders as its element does.
type candidate struct {
	key      uint64
	position int64
}

func newSort(m machine, f *nest.Sort) step {
	s := &sorter{count: f.Count, room: min(2*f.Count+32, f.Along.Size+1)}
	s.lines = newLines(m, &f.Lines, 8+200*float64(f.Count)/float64(f.Along.Size))
	if f.Descending {
		s.flip = math.MaxUint64
	}
	return s
}

func (s *sorter) size() (tasks, scratch int) {
	return s.tasks, pieceBytes + s.room*int(unsafe.Sizeof(candidate{}))
}

func (s *sorter) do(c *call, task int, scratch unsafe.Pointer) {
	for row, end := share(nest.Count(s.Rows), s.tasks, task); row < end; row++ {
		out := s.element(c, 0, row, 0)
		for i, winner := range s.best(c, row, scratch) {
			*(*int64)(unsafe.Add(out, 8*i*s.Along.Strides[0])) = winner.position
		}
	}
}

// best returns the first candidates of a row, in order, or nil if the run is cancelled.
func (s *sorter) best(c *call, row int, scratch unsafe.Pointer) []candidate {
	t := s.Operands[1].DType
	list := unsafe.Slice((*candidate)(unsafe.Add(scratch, pieceBytes)), s.room)[:0]
	keys, piece := unsafe.Slice((*uint64)(scratch), pieceElements), unsafe.Add(scratch, 8*pieceElements)
	worst := uint64(math.MaxUint64)
	for start := 0; start < s.Along.Size; start += pieceElements {
		if (start+pieceElements)%longLine == 0 && c.cancelled() {
			return nil
		}
		n := min(s.Along.Size-start, pieceElements)
		scalar.Loader(t)(piece, s.element(c, 1, row, start), s.Along.Strides[1], n)
		makeKeys(keys[:n], piece, t.Compute())
		for i, key := range keys[:n] {
			if key ^= s.flip; key > worst {
				continue
			}
			if list = append(list, candidate{key, int64(start + i)}); len(list) == s.room {
				list = s.cut(c, list)
				worst = list[s.count-1].key
			}
		}
	}
	return s.cut(c, list)
}

// cut sorts list, and keeps as many as are wanted.
func (s *sorter) cut(c *call, list []candidate) []candidate {
	comparisons, cancelled := 0, false
	slices.SortFunc(list, func(a, b candidate) int {
		if comparisons++; cancelled || comparisons%longLine == 0 && c.cancelled() {
			cancelled = true
			return 0 // which ends the sort in one pass
		}
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return cmp.Compare(a.position, b.position)
	})
	return list[:s.count]
}

const signBit = 1 << 63

// makeKeys turns numbers of the compute type t into unsigned ones that have the same order.
func makeKeys(keys []uint64, piece unsafe.Pointer, t tensor.DType) {
	switch t {
	case tensor.Float32:
		floatKeys[float32](keys, piece)
	case tensor.Float64:
		floatKeys[float64](keys, piece)
	case tensor.Int32:
		signedKeys[int32](keys, piece)
	case tensor.Int64:
		signedKeys[int64](keys, piece)
	default:
		copy(keys, unsafe.Slice((*uint64)(piece), len(keys)))
	}
}

func signedKeys[T int32 | int64](keys []uint64, piece unsafe.Pointer) {
	for i, x := range unsafe.Slice((*T)(piece), len(keys)) {
		keys[i] = uint64(x) ^ signBit
	}
}

func floatKeys[T float32 | float64](keys []uint64, piece unsafe.Pointer) {
	for i, x := range unsafe.Slice((*T)(piece), len(keys)) {
		bits := math.Float64bits(float64(x))
		negative := uint64(int64(bits) >> 63)
		keys[i] = signBit + (bits&^signBit ^ negative) - negative // both zeros alike
		if math.IsNaN(float64(x)) {
			keys[i] = math.MaxUint64
		}
	}
}
