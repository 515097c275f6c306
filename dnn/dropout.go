package dnn

import (
	"math"

	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// DropoutDesc describes dropout: each element of Y is 0 with probability Rate, and
// otherwise that of X divided by 1 − Rate.
//
// The choice is a hash of the seed and of the element's number in row-major order.
// So a seed gives one mask on every device, for every type and layout, and
// Backward finds that mask again without its being stored.
type DropoutDesc struct {
	_ growable
	// X and Y have one shape, of fewer than 2³¹ elements, and any strides.
	X, Y tensor.Layout
	// Rate is from 0 to 1.
	Rate float64
	// Mask is an optional output of Y's shape, true or 1 where an element is kept.
	Mask tensor.Layout
}

// DropoutArgs is the memory and the seed for one run of a [Dropout].
type DropoutArgs struct {
	_                  growable
	X, Y, Mask, DX, DY tensor.Tensor
	// Seed chooses a sequence of 2⁶⁴ draws, and Offset is where in it the first
	// element lies. For a fresh mask, change Seed, or add the number of elements to Offset.
	Seed, Offset uint64
}

// The values that a call binds. A draw's 64-bit counter is split, so that the kernel
// needs only 32-bit lanes: the low half is hashed, under a key made of the high half.
const (
	firstCounter = iota // the low half, for the first element
	lastBeforeCarry
	keyBeforeCarry
	keyAfterCarry
)

func (a *DropoutArgs) bind() bindings {
	b := bindings{tensors: tensorFields{{"X", &a.X}, {"Y", &a.Y}, {"Mask", &a.Mask}, {"DX", &a.DX}, {"DY", &a.DY}}}
	seed := scramble(a.Seed)
	start := seed + a.Offset
	b.values[firstCounter] = float64(int32(start))
	b.values[lastBeforeCarry] = float64(int32(min(^uint32(start), math.MaxInt32)))
	b.values[keyBeforeCarry] = dropoutKey(seed, start)
	b.values[keyAfterCarry] = dropoutKey(seed, start+1<<32)
	return b
}

// dropoutKey returns the key for a counter's high half, folded as drawAt needs it.
func dropoutKey(seed, counter uint64) float64 {
	key := uint32(scramble(seed ^ counter>>32))
	return float64(int32(key ^ key>>16))
}

// A Dropout is a planned dropout.
type Dropout struct{ routines }

// NewDropout plans a dropout.
func NewDropout(dev *hipgo.Device, d DropoutDesc, opts ...tensile.Option) (*Dropout, error) {
	p := &Dropout{}
	return planned(p, p.plan(dev, opts, "dropout", &d))
}

// Forward computes Y, and any Mask, from X. Y may be X itself.
func (p *Dropout) Forward(h *tensile.Handle, args DropoutArgs) error {
	return p.forward.run(h, args.bind())
}

// Backward computes DX from DY, given the Seed and Offset that Forward had. DX may be DY itself.
func (p *Dropout) Backward(h *tensile.Handle, args DropoutArgs) error {
	return p.backward.run(h, args.bind())
}

func (o *DropoutDesc) forward(d *draft) {
	d.alike(o.X, o.Y)
	if !(o.Rate >= 0 && o.Rate <= 1) {
		d.refuse("Rate", ErrInvalid, "it is %v, and must be from 0 to 1", o.Rate)
	}
	if o.X.Len() > math.MaxInt32 {
		d.refuse("X", tensor.ErrShape, "%v has 2^31 elements or more; take it in parts, each with its Offset", o.X)
	}
	if isSet(&o.Mask) {
		d.shaped("Mask", o.Mask, o.Y.Shape())
	}
	o.drop(d, d.input("X", o.X), d.output("Y", o.Y, "X"), d.output("Mask", o.Mask))
}

func (o *DropoutDesc) backward(d *draft) {
	o.drop(d, d.input("DY", o.Y), d.output("DX", o.X, "DY"), formula.Ref{})
}

func (o *DropoutDesc) drop(d *draft, from, to, mask formula.Ref) {
	const i32 = tensor.Int32
	scale := 0.0
	if o.Rate < 1 {
		scale = 1 / (1 - o.Rate)
	}
	d.Map(o.X.Shape(), func(s *formula.Step) {
		value := func(number int) expr.Expr { return s.Read(d.value(number, i32)) }
		position := s.Read(formula.Positions(tensor.Dense(i32, o.X.Shape()...)))
		key := expr.Select(expr.LessEqual(position, value(lastBeforeCarry)), value(keyBeforeCarry), value(keyAfterCarry))
		lastDropped := s.Read(formula.Constant(i32, tensile.Value(int32(math.Round(o.Rate*(1<<31))-1))))
		kept := expr.Less(lastDropped, expr.And(drawAt(expr.Add(position, value(firstCounter)), key), expr.Int(i32, math.MaxInt32)))

		x := s.Read(from)
		s.Write(to, orZero(kept, expr.Mul(x, s.Scalar(x.Type(), scale))))
		s.Write(mask, kept)
	})
}

// drawAt is mix(mix(counter) ^ key), where mix is MurmurHash3's last step: a permutation of 32-bit words in which
// each bit affects all others. The fold that ends one mix undoes the one that starts the next, so only the key needs it.
func drawAt(counter, foldedKey expr.Expr) expr.Expr {
	word := func(c uint32) expr.Expr { return expr.Const(int32(c)) }
	fold := func(x expr.Expr, bits uint32) expr.Expr {
		return expr.Xor(x, expr.And(expr.ShiftRight(x, word(bits)), word(math.MaxUint32>>bits)))
	}
	stir := func(x expr.Expr) expr.Expr {
		return expr.Mul(fold(expr.Mul(x, word(0x85ebca6b)), 13), word(0xc2b2ae35))
	}
	return fold(stir(expr.Xor(stir(fold(counter, 16)), foldedKey)), 16)
}

// scramble is the like for 64 bits: SplitMix64's step.
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (o *DropoutDesc) line(backward bool) line {
	return newLine("dropout", o.X.DType()).with("-d", o.X.Len(), "-p", o.Rate).direction(backward)
}
