package dnnverb

import (
	"cmp"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile/tensor"
)

var attentionVerb = verb{
	name:     "attention",
	short:    "Scaled dot-product attention",
	example:  "shale dnn attentionfp16 --heads 12 --queries 197 --depth 64 -t 1",
	suffixes: floatSuffixes,
	define: func(f flags) func(*session) error {
		batch := f.IntP("batchsize", "n", 1, "sequences in the batch")
		heads, keyHeads := f.Int("heads", 12, "heads of queries"), f.Int("key_heads", 0, "heads of keys and values (default: as many)")
		queries, keys := f.Int("queries", 128, "queries in a head"), f.Int("keys", 0, "keys in a head (default: as many)")
		depth, values := f.Int("depth", 64, "size of a query or key"), f.Int("values", 0, "size of a value (default: the same)")
		mask := choice(f, "mask", "", "none", map[string]string{"none": "", "float": "float", "bool": "bool"}, "a mask for each sequence")
		softcap := f.Float64("softcap", 0, "the bound on a score, or 0")
		causal, offset := f.toggle("causal", "", "0", "1 hides later keys"), f.Int("offset", 0, "keys before the first query, in causal order")

		return func(s *session) error {
			keyHeads, keys, values := cmp.Or(*keyHeads, *heads), cmp.Or(*keys, *queries), cmp.Or(*values, *depth)
			a := dnn.AttentionArgs{
				Q: s.input(tensor.Dense(s.data, *batch, *heads, *queries, *depth)),
				K: s.input(tensor.Dense(s.data, *batch, keyHeads, keys, *depth)),
				V: s.input(tensor.Dense(s.data, *batch, keyHeads, keys, values)),
				Y: s.zeros(tensor.Dense(s.data, *batch, *heads, *queries, values)),
			}
			switch *mask {
			case "float":
				a.Mask = s.input(tensor.Dense(s.data, *batch, 1, *queries, keys))
			case "bool":
				a.Mask = s.filled(tensor.Dense(tensor.Bool, *batch, 1, *queries, keys), func(int) float64 { return float64(s.random.IntN(4)) })
			}
			plan, err := dnn.NewAttention(s.dev, dnn.AttentionDesc{
				Q: a.Q.Layout, K: a.K.Layout, V: a.V.Layout, Y: a.Y.Layout, Mask: a.Mask.Layout, Softcap: *softcap, Causal: *causal, Offset: *offset,
			}, s.h.Option())
			s.add(step{
				name: "forward", run: func() error { return plan.Forward(s.h, a) }, inputs: tensors(a.Q, a.K, a.V), outputs: tensors(a.Y),
				flops: 2 * float64(a.Q.Len()+a.Y.Len()) * float64(keys),
			})
			return err
		}
	},
}
