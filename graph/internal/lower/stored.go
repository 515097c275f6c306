package lower

import (
	"bytes"
	"hash/maphash"
	"slices"
	"sync"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/limit"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// stored remembers the constants that are on the device, so that equal ones are
// there once, whatever their names and whichever bodies read them.
type stored struct {
	seed      maphash.Seed
	mutex     sync.Mutex // of byContent
	byValue   map[formed]func(*tensile.Handle) (any, error)
	loads     []load
	bytes     int // of all that are to be loaded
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
	return &stored{seed: maphash.MakeSeed(), byValue: map[formed]func(*tensile.Handle) (any, error){}, byContent: map[content][]*ir.Value{}, quantized: map[*ir.Quantized]*tensile.Packed{}}
}

// once arranges for *made to get what store makes of the stored constant v in a form, or of its equal.
func once[T any](l *lowering, in *ir.Instr, v *ir.Value, form string, made *T, store func(*tensile.Handle, tensor.Tensor, *staging) (T, error)) {
	s := l.stored
	get := s.byValue[formed{v, form}]
	if get == nil {
		var first sync.Once
		var result any
		var err error
		get = func(h *tensile.Handle) (any, error) {
			first.Do(func() {
				var memory staging
				defer memory.close()
				var data tensor.Tensor
				if data, err = memory.load(v); err != nil {
					return
				}
				if twin := s.twinOf(v, data, form); twin != nil {
					result, err = s.byValue[formed{twin, form}](h)
				} else {
					result, err = store(h, data, &memory)
				}
			})
			return result, err
		}
		s.byValue[formed{v, form}], s.bytes = get, limit.Sum(s.bytes, v.Bytes())
	}
	s.loads = append(s.loads, load{in, v.Bytes(), func(h *tensile.Handle) error {
		result, err := get(h)
		*made, _ = result.(T)
		return err
	}})
}

// twinOf returns an earlier constant that has v's data, or else notes v and returns nil.
func (s *stored) twinOf(v *ir.Value, data tensor.Tensor, form string) *ir.Value {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	key := s.keyOf(data, form)
	// The host's copy of an earlier one is gone, so a match is proved by loading it again.
	twin := slices.IndexFunc(s.byContent[key], func(earlier *ir.Value) bool {
		var spare staging
		defer spare.close()
		again, err := spare.load(earlier)
		return err == nil && bytes.Equal(bytesOf(again), bytesOf(data))
	})
	if twin >= 0 {
		return s.byContent[key][twin]
	}
	s.byContent[key] = append(s.byContent[key], v)
	return nil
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
