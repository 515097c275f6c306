package blasverb

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/shale-go/shale/blas"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
)

type options struct {
	flags *pflag.FlagSet

	function, routine  string // the routine is the function without its kind of batch
	listed, strided    bool
	precision, compute typeFlag
	types              map[string]*typeFlag // of the operands a, b, c and d
	m, n, k, count     int
	lds, strides       map[string]*int // by operand; a vector's increment counts as its leading dimension

	transposeA, transposeB, side, uplo, diag, initialization choice

	alphaRe, alphaIm, betaRe, betaIm float64

	device                         cli.DriverDevice
	iters, cold, verify, gemmFlags int
}

func newOptions(f *pflag.FlagSet) *options {
	o := &options{flags: f, precision: typeFlag{tensor.Float32}, types: map[string]*typeFlag{}, lds: map[string]*int{}, strides: map[string]*int{}}
	f.SortFlags = false
	f.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "batch" {
			name = "batch_count"
		}
		return pflag.NormalizedName(name)
	})
	f.StringVarP(&o.function, "function", "f", "gemm", "the routine")
	f.VarP(&o.precision, "precision", "r", "h, s, d, c or z; or f16_r, bf16_r, f32_r, f64_r, f32_c, f64_c, i8_r, u8_r or i32_r")
	f.IntVarP(&o.m, "sizem", "m", 128, "rows")
	f.IntVarP(&o.n, "sizen", "n", 128, "columns, or elements of a vector")
	f.IntVarP(&o.k, "sizek", "k", 128, "the length of a product's sums")
	o.transposeA.define(f, "transposeA", "N", "T", "C")
	o.transposeB.define(f, "transposeB", "N", "T", "C")
	o.side.define(f, "side", "L", "R")
	o.uplo.define(f, "uplo", "U", "L")
	o.diag.define(f, "diag", "N", "U")
	f.Float64Var(&o.alphaRe, "alpha", 1, "alpha")
	f.Float64Var(&o.alphaIm, "alphai", 0, "its imaginary part")
	f.Float64Var(&o.betaRe, "beta", 0, "beta")
	f.Float64Var(&o.betaIm, "betai", 0, "its imaginary part")
	for _, name := range []string{"a", "b", "c", "d"} {
		o.lds[name], o.types[name] = f.Int("ld"+name, 0, "a leading dimension, which is raised to fit"), new(typeFlag)
		f.Var(o.types[name], name+"_type", "an operand's type, for gemm_ex (default: the precision)")
	}
	f.Var(&o.compute, "compute_type", "the type of gemm_ex's sums (default: that for A)")
	for _, name := range []string{"x", "y"} {
		o.lds[name] = f.Int("inc"+name, 1, "an increment")
	}
	f.IntVar(&o.count, "batch_count", 1, "entries of a batch; also --batch")
	for _, name := range []string{"a", "b", "c", "d", "x", "y"} {
		o.strides[name] = f.Int("stride_"+name, 0, "elements from one entry to the next (default: no gap)")
	}
	o.initialization.define(f, "initialization", "hpl", "rand_int", "trig_float")
	f.IntVarP(&o.iters, "iters", "i", 10, "timed calls")
	f.IntVarP(&o.cold, "cold_iters", "j", 2, "calls before those")
	f.IntVarP(&o.verify, "verify", "v", 0, "1 compares the result with float64 arithmetic")
	o.device.Register(f)
	f.IntVar(&o.gemmFlags, "flags", 0, "gemm_ex's flags, which must be 0")
	f.Int("algo", 0, "has no effect")
	f.Int("solution_index", 0, "has no effect")
	f.Bool("atomics_not_allowed", false, "has no effect: there are no atomics")
	f.Bool("atomics_allowed", false, "has no effect")
	return o
}

// check refuses what cannot be honoured, and fills in what follows from the flags.
func (o *options) check() error {
	before, after, batched := strings.Cut(o.function, "_batched")
	before, o.strided = strings.CutSuffix(before, "_strided")
	if o.routine, o.listed = before+after, batched && !o.strided; o.strided && !batched {
		o.routine = o.function
	}
	if a := o.types["a"].DType; a != 0 && !o.flags.Changed("precision") {
		o.precision.DType = a
	}
	switch {
	case min(o.m, o.n, o.k) < 0:
		return cli.Usagef("-m, -n and -k must not be negative")
	case o.iters < 1 || o.cold < 0:
		return cli.Usagef("--iters must be positive, and --cold_iters not negative")
	case o.count < 1 || o.count > maxBatch:
		return cli.Usagef("--batch_count %d: want 1 to %d", o.count, maxBatch)
	case o.count > 1 && !batched:
		return cli.Usagef("--batch_count %d needs a _batched or _strided_batched function", o.count)
	case o.gemmFlags != 0:
		return cli.Usagef("--flags %d: shale has none of rocBLAS's flags", o.gemmFlags)
	}
	for _, name := range []string{"a", "b", "c", "d"} {
		t := o.types[name]
		// Logs of scal and rot name their real scalars' type, which the scalars' values already say.
		scalar := name != "a" && (o.routine == "scal" || o.routine == "rot" || o.routine == "rotg")
		if t.DType != 0 && *t != o.precision && o.routine != "gemm_ex" && !scalar {
			return cli.Usagef("--%s_type %v: only gemm_ex mixes types", name, t)
		} else if t.DType == 0 || o.routine != "gemm_ex" {
			*t = o.precision
		}
	}
	if want := (typeFlag{o.types["a"].Compute()}); o.compute.DType != 0 && o.compute != want {
		return cli.Usagef("--compute_type %v: sums of %v are kept in %v", &o.compute, o.types["a"], &want)
	}
	if !o.types["a"].IsComplex() {
		o.alphaIm, o.betaIm = 0, 0
	}
	return nil
}

const maxBatch = 1 << 24

func (o *options) alpha() complex128 { return complex(o.alphaRe, o.alphaIm) }
func (o *options) beta() complex128  { return complex(o.betaRe, o.betaIm) }
func (o *options) onSide() blas.Side { return o.side.value == "R" }

// order returns that of the matrix on the flags' side of an m×n one.
func (o *options) order() int {
	if o.onSide() == blas.Right {
		return o.n
	}
	return o.m
}

// A choice is a flag that takes one of a few words, in either case. The first is the default.
type choice struct {
	value string
	words []string
}

func (c *choice) define(f *pflag.FlagSet, name string, words ...string) {
	c.value, c.words = words[0], words
	f.Var(c, name, strings.Join(words, ", "))
}

func (c *choice) Set(text string) error {
	for _, word := range c.words {
		if strings.EqualFold(word, text) {
			c.value = word
			return nil
		}
	}
	return fmt.Errorf("want one of %s", strings.Join(c.words, ", "))
}

func (c *choice) String() string { return c.value }
func (*choice) Type() string     { return "word" }

type typeFlag struct{ tensor.DType }

var typeNames = map[tensor.DType][]string{
	tensor.Float16: {"f16_r", "h"}, tensor.BFloat16: {"bf16_r"}, tensor.Float32: {"f32_r", "s"}, tensor.Float64: {"f64_r", "d"},
	tensor.Complex64: {"f32_c", "c"}, tensor.Complex128: {"f64_c", "z"}, tensor.Int8: {"i8_r"}, tensor.Uint8: {"u8_r"}, tensor.Int32: {"i32_r"},
}

func (t *typeFlag) Set(text string) error {
	for dtype, names := range typeNames {
		if slices.Contains(names, text) {
			t.DType = dtype
			return nil
		}
	}
	return errors.New("no such type")
}

func (t *typeFlag) String() string {
	if t.DType == 0 {
		return ""
	}
	return typeNames[t.DType][0]
}

func (*typeFlag) Type() string { return "type" }
