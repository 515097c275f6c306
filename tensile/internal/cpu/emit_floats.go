package cpu

import (
	"math"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// A floatEmitter emits arithmetic on float32 lanes.
type floatEmitter struct{ emitter }

func newFloatEmitter(b vec.Builder, isa *vec.ISA) floatEmitter {
	return floatEmitter{emitter{b, tensor.Float32, isa.Bytes / tensor.Float32.Size()}}
}

func (e floatEmitter) bytes() int                               { return e.lanes * e.lane.Size() }
func (e floatEmitter) zero() vec.Vec                            { return e.Copy(e.number(0)) }
func (e floatEmitter) op(op scalar.Op, args ...vec.Vec) vec.Vec { return e.Apply(op, e.lane, args...) }

func (e floatEmitter) number(x float32) vec.Vec {
	return e.Const(e.lane, scalar.Value{uint64(math.Float32bits(x))})
}

func (e floatEmitter) loadOrZero(at vec.Address, part vec.Part) vec.Vec {
	x := e.Load(e.lane, at, part)
	if part == vec.All {
		return x
	}
	return e.Keep(e.lane, part, x, e.zero())
}

// across combines all the lanes of x, into every lane.
func (e floatEmitter) across(op scalar.Op, x vec.Vec) vec.Vec {
	for bytes := e.lane.Size(); bytes < e.bytes(); bytes *= 2 {
		even, odd := e.Exchange(x, x, bytes)
		x = e.op(op, even, odd)
	}
	return x
}
