package lower

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/limit"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// isQuantizedAlongK reports whether v, as a product's B, has the blocks that tensile takes.
func isQuantizedAlongK(v *ir.Value) bool {
	q, transposed := ir.QuantizedOf(v)
	return q != nil && (q.Axis == 1) == transposed
}

// packQuantized is like pack, for a v that isQuantizedAlongK.
func (l *lowering) packQuantized(v *ir.Value) (packed *tensile.Packed, err error) {
	l.reads[v.ID]--
	q, transposed := ir.QuantizedOf(v)
	if packed = l.stored.quantized[q]; packed != nil {
		return packed, nil
	}
	l.stored.bytes = limit.Sum(l.stored.bytes, q.Levels.Bytes()/2)
	if err := l.Limits.Fits(l.Device, "the weights", l.stored.bytes); err != nil {
		return nil, err
	}
	var memory staging
	defer memory.close()
	load := func(s ir.Stored) (t tensor.Tensor) {
		if s.Load == nil || err != nil {
			return t
		}
		if t, err = memory.tensor(s.Type); err == nil {
			err = s.Load(t)
		}
		if transposed {
			return t.Permute(1, 0)
		}
		return t
	}
	b := tensile.Quantized{Levels: load(q.Levels), Scales: load(q.Scales), Zeros: load(q.Zeros), Block: q.Block}
	if err == nil {
		packed, err = tensile.PackQuantized(l.handle, b)
	}
	if err == nil {
		l.own(packed)
		l.stored.quantized[q] = packed
	}
	return packed, err
}
