package nest

import (
	"slices"

	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// The operands of a Transform, before its inputs.
const (
	TransformY = iota
	TransformX
)

// Transform is the form of a problem.Transform.
type Transform struct {
	Signature
	Batch, Channels Axis
	Sides           [2]Side     // down, and across
	CropsX, CropsY  bool        // tiles may reach past the operand
	Value           scalar.Expr // what is stored, in Y's compute type
}

// A Side is one of the two directions in which tiles extend.
type Side struct {
	Line
	Tiles    Axis // from one tile to the next
	Elements Axis // within a tile; only its strides matter
	X, Y     Crop
}

// A Line is what becomes of a column or a row of a tile. It is comparable.
type Line struct {
	In, Out int // elements
	Values  [problem.MaxTileSide]scalar.Expr
}

// A Crop says which elements of an operand's tiles exist: element e of tile t
// does if t·Step + e − Pad lies in [0, Size).
type Crop struct{ Step, Pad, Size int }

const imagesRank, tilesRank = 4, 6

func (b *builder) transformForm(p problem.Transform) *Transform {
	b.iterate(p.Y.Shape())
	b.output("Y", p.Y)
	b.operand("X", p.X, problem.Memory)
	f := &Transform{CropsX: p.X.Rank() == imagesRank, CropsY: p.Y.Rank() == imagesRank}
	t, tiles := p.X.DType().Compute(), p.X
	if f.CropsX {
		tiles = p.Y
	}
	switch {
	case tiles.Rank() != tilesRank || !f.CropsY && p.Y.Rank() != tilesRank || p.X.Dim(0) != p.Y.Dim(0) || p.X.Dim(-1) != p.Y.Dim(-1):
		b.fail(tensor.ErrShape, "X is %v and Y is %v; one must be tiles and the other tiles or images, with one batch and the same channels", p.X, p.Y)
	case f.CropsX && len(p.Slides) != 2 || !f.CropsX && len(p.Slides) != 0:
		b.fail(tensor.ErrShape, "X is %v, with %d slides; images take two, and tiles none", p.X, len(p.Slides))
	case !t.IsFloat():
		b.fail(tensor.ErrDType, "X is %v, and a transform needs floats", p.X.DType())
	}
	if f.Value = b.epilogue(p.Epilogue, t); b.err != nil {
		return nil
	}
	f.Batch, f.Channels = b.axes[0], b.axes[len(b.axes)-1]
	f.Batch.Strides[TransformX], f.Channels.Strides[TransformX] = p.X.Stride(0), p.X.Stride(-1)
	for i, values := range [2][]scalar.Expr{p.Down, p.Across} {
		s := &f.Sides[i]
		s.Out, s.Tiles.Size = len(values), tiles.Dim(1+i)
		b.writeTiles(s, p, i)
		b.readTiles(s, p, i)
		b.line(&s.Line, values, t)
	}
	return f
}

// writeTiles sets how Y and the inputs lie along side i.
func (b *builder) writeTiles(s *Side, p problem.Transform, i int) {
	outer := b.axes[1+i]
	fits := outer.Size <= min(s.Tiles.Size*s.Out, maxReach) && (s.Tiles.Size-1)*s.Out < outer.Size
	if p.Y.Rank() == tilesRank {
		fits = outer.Size == s.Tiles.Size && p.Y.Dim(3+i) == s.Out
		s.Tiles, s.Elements, s.Y = outer, b.axes[3+i], Crop{Size: s.Out}
	} else {
		s.Elements, s.Y = outer, Crop{Step: s.Out, Size: outer.Size}
		for op, stride := range outer.Strides {
			s.Tiles.Strides[op] = stride * s.Out
		}
	}
	if !fits {
		b.fail(tensor.ErrShape, "X, %v, in tiles of %d×%d results, does not give Y, %v", p.X, len(p.Down), len(p.Across), p.Y)
	}
}

// readTiles sets how X lies along side i.
func (b *builder) readTiles(s *Side, p problem.Transform, i int) {
	if p.X.Rank() == tilesRank {
		s.In, s.X = p.X.Dim(3+i), Crop{Size: p.X.Dim(3 + i)}
		s.Tiles.Strides[TransformX], s.Elements.Strides[TransformX] = p.X.Stride(1+i), p.X.Stride(3+i)
		return
	}
	positions := tensor.Dense(p.Y.DType(), 1, p.Y.Dim(1), p.Y.Dim(2), 1)
	path := b.slides(p.Slides, p.X, positions)[i]
	if path.Dilation != 1 {
		b.fail(tensor.ErrShape, "a tile cannot be dilated, as %+v is", path.Slide)
	}
	s.In, s.X = path.Taps, Crop{path.Stride, path.Pad, path.In}
	s.Tiles.Strides[TransformX], s.Elements.Strides[TransformX] = path.Stride*path.InStride, path.InStride
}

// line checks that values read nothing but the elements of l, and stores them there.
func (b *builder) line(l *Line, values []scalar.Expr, t tensor.DType) {
	if min(l.In, l.Out) < 1 || max(l.In, l.Out) > problem.MaxTileSide {
		b.fail(tensor.ErrShape, "a line of %d elements becomes %d, and a tile's side has 1 to %d", l.In, l.Out, problem.MaxTileSide)
		return
	}
	inputs := b.FirstInput
	b.FirstInput = len(b.Operands) // the epilogue's are not for these
	for i, value := range values {
		name := numbered("value", i)
		if b.check(name, value, slices.Repeat([]tensor.DType{t}, l.In)...); value.Type() != t {
			b.fail(tensor.ErrDType, "%s is %v, and must be %v", name, value.Type(), t)
		}
		l.Values[i] = value
	}
	b.FirstInput = inputs
}
