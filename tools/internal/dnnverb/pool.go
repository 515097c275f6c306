package dnnverb

import (
	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile/tensor"
)

var poolVerb = verb{
	name:     "pool",
	short:    "Max or average pooling",
	example:  "shale dnn pool --input 8x64x112x112,NHWC -y 3 -x 3 -p 1 -q 1 -v 2 -u 2 -m max -t 1",
	suffixes: floatSuffixes,
	define:   definePool,
}

var poolOps = map[string]dnn.PoolOp{"max": dnn.MaxPool, "avg": dnn.AveragePool, "avg_in": dnn.AveragePoolWithPadding}

func definePool(f flags) func(*session) error {
	way := f.directions("0")
	input := f.input(100, 3, 32, 32)
	op := choice(f, "mode", "m", "max", poolOps, "avg leaves the padding out, and avg_in counts it")
	size := f.spatial("win", "Zyx", 3, "the window's size")
	stride := f.spatial("pool_stride", "svu", 1, "the stride")
	pad := f.spatial("pad", "opq", 0, "the padding")
	dilation := f.spatial("dilation", "", 1, "the dilation")
	padAfter := f.padAfter()
	ceil := f.toggle("ceil", "", "0", "1 rounds the number of positions up")
	indices := f.toggle("indices", "", "0", "1 saves where each maximum lies (default: if it runs backward)")
	f.fixed("pad_val", "r", "0")
	f.fixed("pad_mode", "z", "default")
	f.ignored("index_position", "M")
	f.ignored("index_type", "I")
	f.ignored("print", "P")

	return func(s *session) error {
		x, err := input(s.data)
		if err != nil {
			return err
		}
		d := dnn.PoolDesc{X: x, Op: *op, Size: size(x), Stride: stride(x), Pad: pad(x), PadAfter: *padAfter, Dilation: dilation(x), Ceil: *ceil}
		shape, err := d.OutputShape()
		if err != nil {
			return err
		}
		d.Y = alike(x, x.DType(), shape)
		if *op == dnn.MaxPool && (*indices || way.backward && !f.Changed("indices")) {
			d.Indices = alike(x, tensor.Int32, shape)
		}
		plan, err := dnn.NewPool(s.dev, d, s.h.Option())
		a := dnn.PoolArgs{X: s.input(d.X), Y: s.zeros(d.Y), Indices: s.zeros(d.Indices), DY: s.input(d.Y), DX: s.zeros(d.X)}
		addBoth(s, *way, plan, a,
			step{inputs: tensors(a.X), outputs: tensors(a.Y, a.Indices)}, step{inputs: tensors(a.DY, a.Indices), outputs: tensors(a.DX)})
		return err
	}
}
