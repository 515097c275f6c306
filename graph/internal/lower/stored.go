package lower

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// stored remembers the constants that are on the device, so that equal ones are
// there once, whatever their names and whichever bodies read them.
type stored struct {
	seed      maphash.Seed
	byValue   map[formed]any
	quantized map[*ir.Quantized]*tensile.Packed
	byContent map[content][]*ir.Value // by a sample of the bytes; and then, if another has the same, by them all
}

// formed is a constant in one form: plain, or packed in some way.
type formed struct {
	value *ir.Value
	form  string
}

type content struct {
	layout  tensor.Layout
	hash    uint64
	sampled bool
	form    string
}

func newStored() *stored {
	return &stored{seed: maphash.MakeSeed(), byValue: map[formed]any{}, byContent: map[content][]*ir.Value{}, quantized: map[*ir.Quantized]*tensile.Packed{}}
}

// once returns what store made of the stored constant v in a form, or of its equal.
func once[T any](l *lowering, v *ir.Value, form string, store func(tensor.Tensor, *staging) (T, error)) (made T, err error) {
	s := l.stored
	if earlier, ok := s.byValue[formed{v, form}]; ok {
		return earlier.(T), nil
	}
	var memory staging
	defer memory.close()
	data, err := memory.load(v)
	if err != nil {
		return made, err
	}
	key := s.keyOf(data, form)
	// The host's copy of an earlier one is gone, so a match is proved by loading it again.
	twin := slices.IndexFunc(s.byContent[key], func(earlier *ir.Value) bool {
		var spare staging
		defer spare.close()
		again, err := spare.load(earlier)
		return err == nil && bytes.Equal(bytesOf(again), bytesOf(data))
	})
	if twin >= 0 {
		made = s.byValue[formed{s.byContent[key][twin], form}].(T)
	} else if made, err = store(data, &memory); err != nil {
		return made, err
	} else {
		s.byContent[key] = append(s.byContent[key], v)
	}
	s.byValue[formed{v, form}] = made
	return made, nil
}

// keyOf returns where data and its equals are listed. Most weights differ in their first
// few bytes, so only those that are like an earlier one are hashed whole.
func (s *stored) keyOf(data tensor.Tensor, form string) content {
	const sample = 4 << 10
	all := bytesOf(data)
	key := content{data.Layout, maphash.Bytes(s.seed, all[:min(sample, len(all))]), len(all) > sample, form}
	alike, seen := s.byContent[key]
	if !key.sampled || !seen {
		return key
	}
	whole := func(t tensor.Tensor) content {
		return content{t.Layout, maphash.Bytes(s.seed, bytesOf(t)), false, form}
	}
	for _, first := range alike {
		var spare staging
		if again, err := spare.load(first); err == nil {
			s.byContent[whole(again)] = alike
		}
		spare.close()
	}
	s.byContent[key] = nil
	return whole(data)
}

func bytesOf(t tensor.Tensor) []byte {
	content, _ := t.Span().Bytes() // host memory is always visible
	return content
}
