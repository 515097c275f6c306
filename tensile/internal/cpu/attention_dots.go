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
	rows, groups, depth     int
	ahead                   int // bytes from a key to the one that is prefetched
}

type keyDotsKey struct {
	isa  *vec.ISA
	keys tensor.DType
}

var keyDotsCodes cache[keyDotsKey, *jit.Code]

// newKeyDots returns nil if no code can be generated.
func newKeyDots(m machine, keys tensor.DType) *keyDots {
	t := keys.Compute()
	code := keyDotsCodes.get(&keyDotsKey{m.isa, keys}, func() *jit.Code {
		return generate(m.isa, "key dots "+keys.String(), func(b vec.Builder) bool {
			emitKeyDots(emitter{Builder: b, lane: t, lanes: m.isa.Bytes / t.Size()}, keys)
			return true
		})
	})
	if code == nil {
		return nil
	}
	return &keyDots{code, m.isa.Bytes / t.Size()}
}

// run computes rows × count products of the given size. It may write up to a vector past each row.
func (d *keyDots) run(products, queries, keys view, rows, count, depth, size int) {
	const groupsAhead = 2
	call := func(first, groups, stride int) {
		args := keyDotsArgs{
			view{unsafe.Add(products.first, first*size), products.row}, queries, view{unsafe.Add(keys.first, first*keys.row), stride},
			rows, groups, depth, groupsAhead * d.lanes * stride,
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

func emitKeyDots(e emitter, keys tensor.DType) {
	var args keyDotsArgs
	word := func(offset uintptr) vec.Word { return e.LoadWord(e.field(offset)) }
	viewWords := func(offset uintptr) (first, row vec.Word) {
		firstField, rowField := e.viewFields(offset, 0)
		return e.LoadWord(firstField), e.LoadWord(rowField)
	}
	products, productRow := viewWords(unsafe.Offsetof(args.products))
	group, keyRow := viewWords(unsafe.Offsetof(args.keys))
	e.Loop(word(unsafe.Offsetof(args.groups)), 1, func() {
		query, queryRow := viewWords(unsafe.Offsetof(args.queries))
		to := e.CopyWord(products)
		e.Loop(word(unsafe.Offsetof(args.rows)), 1, func() {
			sums := e.dotsByLane(query, group, keyRow, word(unsafe.Offsetof(args.depth)), word(unsafe.Offsetof(args.ahead)), keys)
			e.Store(e.lane, vec.At(to, 0), e.foldEach(sums), vec.All)
			e.AddWord(to, productRow)
			e.AddWord(query, queryRow)
		})
		for range e.lanes {
			e.AddWord(group, keyRow)
		}
		e.AddConst(products, e.lanes*e.lane.Size())
	})
}

// dotsByLane returns, for each key of a group, a vector whose lanes add up to its product with the query.
func (e emitter) dotsByLane(query, group, keyRow, depth, ahead vec.Word, keys tensor.DType) []vec.Vec {
	zero, sums := e.Const(e.lane, scalar.Value{}), make([]vec.Vec, e.lanes)
	for i := range sums {
		sums[i] = e.Copy(zero)
	}
	query, group = e.CopyWord(query), e.CopyWord(group)
	step := func(part vec.Part) {
		q, key := e.Keep(e.lane, part, e.Load(e.lane, vec.At(query, 0), part), zero), e.CopyWord(group)
		for _, sum := range sums {
			e.Prefetch(vec.Address{Base: key, Index: ahead, Scale: 1}, 1)
			e.AddProduct(e.lane, sum, q, e.Keep(e.lane, part, e.load(keys, vec.At(key, 0), part), zero))
			e.AddWord(key, keyRow)
		}
	}
	e.Loop(depth, e.lanes, func() {
		step(vec.All)
		e.AddConst(query, e.lanes*e.lane.Size())
		e.AddConst(group, e.lanes*keys.Size())
	})
	e.IfPositive(depth, func() { step(e.First(depth, e.lane)) })
	return sums
}

// foldEach returns the vector whose lane i is the sum of the lanes of xs[i]. It
// is a transpose that adds as it goes, and so halves its work at each step.
func (e emitter) foldEach(xs []vec.Vec) vec.Vec {
	for bytes := e.lane.Size(); len(xs) > 1; bytes *= 2 {
		for i := range len(xs) / 2 {
			even, odd := e.Exchange(xs[2*i], xs[2*i+1], bytes)
			xs[i] = e.Apply(scalar.OpAdd, e.lane, even, odd)
		}
		xs = xs[:len(xs)/2]
	}
	return xs[0]
}
