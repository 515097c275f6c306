package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// keyDots multiplies a few queries by keys that are dense along their depth, as a
// cache is. Tiles would need the keys transposed, which costs more than the product.
type keyDots struct {
	code  *jit.Code
	lanes int
}

// keyDotsArgs describe groups of keys, each of which gives a vector of products for each query.
type keyDotsArgs struct {
	products, queries, keys view
	rows, groups            int
	ahead                   int // bytes from a key to the one that is prefetched
}

type keyDotsKey struct {
	isa   *vec.ISA
	keys  tensor.DType
	depth int
}

var keyDotsCodes cache[keyDotsKey, *jit.Code]

// newKeyDots returns nil if no code can be generated.
func newKeyDots(m machine, keys tensor.DType, depth int) *keyDots {
	t, key := keys.Compute(), keyDotsKey{m.isa, keys, depth}
	code := keyDotsCodes.get(&key, func() *jit.Code {
		return generate(m.isa, "key dots "+keys.String(), func(b vec.Builder) bool {
			key.emit(emitter{Builder: b, lane: t, lanes: m.isa.Bytes / t.Size()})
			return true
		})
	})
	if code == nil {
		return nil
	}
	return &keyDots{code, m.isa.Bytes / t.Size()}
}

// run computes rows × count products of the given size. It may write up to a vector past each row.
func (d *keyDots) run(products, queries, keys view, rows, count, size int) {
	call := func(first, groups, stride int) {
		args := keyDotsArgs{
			view{unsafe.Add(products.first, first*size), products.row}, queries, view{unsafe.Add(keys.first, first*keys.row), stride},
			rows, groups, d.lanes * stride,
		}
		d.code.Call(unsafe.Pointer(&args))
	}
	if count < d.lanes {
		for key := range count {
			call(key, 1, 0) // a group of one key, repeated
		}
		return
	}
	call(0, count/d.lanes, keys.row)
	if count%d.lanes != 0 {
		call(count-d.lanes, 1, keys.row)
	}
}

func (k keyDotsKey) emit(e emitter) {
	var args keyDotsArgs
	products, productRow := e.loadView(unsafe.Offsetof(args.products))
	group, keyRow := e.loadView(unsafe.Offsetof(args.keys))
	ahead, last := e.word(unsafe.Offsetof(args.ahead)), e.First(e.ConstWord(k.depth%e.lanes), e.lane)
	e.Loop(e.word(unsafe.Offsetof(args.groups)), 1, func() {
		query, queryRow := e.loadView(unsafe.Offsetof(args.queries))
		to := e.CopyWord(products)
		e.Loop(e.word(unsafe.Offsetof(args.rows)), 1, func() {
			key := e.CopyWord(group)
			e.Store(e.lane, vec.At(to, 0), e.foldEach(e.lanes, func() vec.Vec {
				sum := k.dot(e, query, key, ahead, last)
				e.AddWord(key, keyRow)
				return sum
			}), vec.All)
			e.AddWord(to, productRow)
			e.AddWord(query, queryRow)
		})
		for range e.lanes {
			e.AddWord(group, keyRow)
		}
		e.AddConst(products, e.lanes*e.lane.Size())
	})
}

// dot returns a vector whose lanes add up to the product of a query and a key. The
// depth is unrolled, so that the keys are read in the order of their memory.
func (k keyDotsKey) dot(e emitter, query, key, ahead vec.Word, last vec.Part) vec.Vec {
	zero := e.Const(e.lane, scalar.Value{})
	sum := e.Copy(zero)
	for i := 0; i < k.depth; i += e.lanes {
		part, offset := vec.All, i*k.keys.Size()
		if i+e.lanes > k.depth {
			part = last
		}
		if offset%cacheLine == 0 {
			e.Prefetch(vec.Address{Base: key, Index: ahead, Scale: 1, Offset: offset}, 1)
		}
		x, y := e.Load(e.lane, vec.At(query, i*e.lane.Size()), part), e.load(k.keys, vec.At(key, offset), part)
		e.AddProduct(e.lane, sum, e.Keep(e.lane, part, x, zero), e.Keep(e.lane, part, y, zero))
	}
	return sum
}

// foldEach takes count vectors from next, and adds up each one's lanes until it has
// 1/count of the result's. It is a transpose that adds as it goes.
func (e emitter) foldEach(count int, next func() vec.Vec) vec.Vec {
	if count == 1 {
		return next()
	}
	first, second := e.foldEach(count/2, next), e.foldEach(count/2, next)
	even, odd := e.Exchange(first, second, count/2*e.lane.Size())
	return e.Apply(scalar.OpAdd, e.lane, even, odd)
}
