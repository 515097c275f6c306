package host

import (
	"cmp"
	"slices"

	"github.com/shale-go/shale/tensile/tensor"
)

type box struct{ top, left, bottom, right float32 }

func (b box) area() float32 { return (b.bottom - b.top) * (b.right - b.left) }

// overlap is the intersection over the union.
func (b box) overlap(c box) float32 {
	shared := box{max(b.top, c.top), max(b.left, c.left), min(b.bottom, c.bottom), min(b.right, c.right)}
	if shared.bottom <= shared.top || shared.right <= shared.left {
		return 0
	}
	return shared.area() / (b.area() + c.area() - shared.area())
}

func readBoxes(data []float32, centred bool) []box {
	boxes := make([]box, 0, len(data)/4)
	for v := range slices.Chunk(data, 4) {
		if centred {
			v = []float32{v[1] - v[3]/2, v[0] - v[2]/2, v[1] + v[3]/2, v[0] + v[2]/2}
		}
		boxes = append(boxes, box{min(v[0], v[2]), min(v[1], v[3]), max(v[0], v[2]), max(v[1], v[3])})
	}
	return boxes
}

// Suppress is non-maximum suppression. A box is two corners or, if centred, a centre and a size.
//
// Arguments: float32 boxes [batch, n, 4] and scores [batch, classes, n], the most
// boxes for a class, the overlap that is allowed, and the score to exceed.
// Results: a row of batch, class and box for each one kept, and their count.
func Suppress(centred bool) func(pace Pace, in, out []tensor.Tensor) error {
	return func(pace Pace, in, out []tensor.Tensor) error {
		boxes, scores := readBoxes(elements[float32](in[0]), centred), elements[float32](in[1])
		s := suppressor{pace: pace, most: elements[int64](in[2])[0], overlap: elements[float32](in[3])[0], floor: elements[float32](in[4])[0]}
		classes, n, rows := in[1].Dim(1), in[1].Dim(2), elements[int64](out[0])[:0]
		for i := range in[1].Dim(0) * classes {
			batch := i / classes
			for _, kept := range s.choose(boxes[batch*n:][:n], scores[i*n:][:n]) {
				rows = append(rows, int64(batch), int64(i%classes), int64(kept))
			}
		}
		elements[int64](out[1])[0] = int64(len(rows) / 3)
		return nil
	}
}

type suppressor struct {
	pace           Pace
	most           int64
	overlap, floor float32
	candidates     []int
}

func (s *suppressor) choose(boxes []box, scores []float32) []int {
	s.pace(len(scores))
	s.candidates = s.candidates[:0]
	for i, score := range scores {
		if score > s.floor {
			s.candidates = append(s.candidates, i)
		}
	}
	slices.SortFunc(s.candidates, func(a, b int) int {
		s.pace(1)
		return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b)
	})
	kept := s.candidates[:0]
	for _, i := range s.candidates {
		if s.pace(len(kept)); int64(len(kept)) >= s.most {
			break
		}
		if !slices.ContainsFunc(kept, func(k int) bool { return boxes[k].overlap(boxes[i]) > s.overlap }) {
			kept = append(kept, i)
		}
	}
	return kept
}
