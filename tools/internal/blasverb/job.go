package blasverb

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/rig"
)

// A job is one call. It keeps the first error in making its operands.
type job struct {
	*options
	rig      *rig.Rig
	h        *tensile.Handle // the rig's
	random   *rand.Rand
	operands []*operand
	err      error

	shown       []string // the flags that describe it
	products    float64  // multiply-adds, for each entry of the batch
	memoryBound bool
	run         func() error
	// judge returns the worst error ratio of an entry, after one run.
	judge func(entry int) float64
}

func newJob(o *options, r *rig.Rig) *job {
	return &job{options: o, rig: r, h: r.Handle, random: rand.New(rand.NewPCG(1, 2))}
}

// describe names the flags that matter, and the work as a product of sizes.
func (j *job) describe(flags string, scale float64, sizes ...int) {
	j.shown, j.products, j.memoryBound = append(strings.Fields(flags), j.shown...), scale, len(sizes) < 3
	for _, size := range sizes {
		j.products *= float64(size)
	}
}

// expect makes the job's judge compare an output with what it should be.
func (j *job) expect(out *operand, want func(entry int) dense) {
	j.judge = func(entry int) float64 { return out.ratio(out.now(entry), out.stored(want(entry))) }
}

// errorLimit is that of netlib's tests, for the error over epsilon times the sum of the terms' magnitudes.
const errorLimit = 16

func (j *job) report(out io.Writer) error {
	for _, o := range j.operands {
		j.err = cmp.Or(j.err, j.h.Stream().Copy(o.span, hipgo.SpanOf(o.before)))
	}
	if j.err != nil {
		return j.err
	}
	worst, err := j.worstError()
	if err != nil {
		return err
	}
	elapsed, err := j.rig.Time(j.cold, j.iters, j.run)
	if err != nil {
		return err
	}
	return j.print(out, max(elapsed.Seconds(), 1e-9)/float64(j.iters), worst)
}

// print writes a header and a row as rocblas-bench does, and fails if the worst error is too large.
func (j *job) print(out io.Writer, seconds, worst float64) error {
	var header, row []string
	add := func(name string, value any) { header, row = append(header, name), append(row, fmt.Sprint(value)) }
	if j.listed || j.strided {
		j.shown = append(j.shown, "batch_count")
	}
	for _, name := range append([]string{"function", "precision"}, j.shown...) {
		add(strings.TrimPrefix(name, "size"), j.flags.Lookup(name).Value)
	}
	flops, bytes := 2*j.products*float64(j.count), 0
	if j.types["a"].IsComplex() {
		flops *= 4
	}
	for _, o := range j.operands {
		bytes += o.traffic()
	}
	add("Gflops", fmt.Sprintf("%.4g", flops/seconds/1e9))
	if j.memoryBound {
		add("GB/s", fmt.Sprintf("%.4g", float64(bytes)/seconds/1e9))
	}
	if add("us", fmt.Sprintf("%.3f", seconds*1e6)); j.verify != 0 {
		add("error", fmt.Sprintf("%.3g", worst))
	}
	if err := csv.NewWriter(out).WriteAll([][]string{header, row}); err != nil || worst < errorLimit {
		return err
	}
	return fmt.Errorf("%s fails to verify: the error ratio is %.3g, and must be under %d", j.function, worst, errorLimit)
}

// worstError runs the job once and judges it, if the flags ask for that.
func (j *job) worstError() (worst float64, err error) {
	if j.verify == 0 {
		return 0, nil
	}
	if err := j.run(); err != nil {
		return 0, err
	}
	for _, o := range j.operands {
		if o.written {
			o.after = make([]byte, len(o.before))
			err = cmp.Or(err, j.h.Stream().Copy(hipgo.SpanOf(o.after), o.span))
		}
	}
	for entry := 0; entry < j.count && err == nil; entry++ {
		worst = max(worst, j.judge(entry))
	}
	return worst, err
}

// draw returns element i of an operand of type t, as --initialization says.
func (j *job) draw(t tensor.DType, i int) complex128 {
	whole := func() float64 { return float64(j.random.IntN(21) - 10) }
	switch {
	case t == tensor.Uint8:
		return complex(float64(j.random.IntN(256)), 0)
	case t.IsInteger() || j.initialization.value == "rand_int":
		return complex(whole(), whole())
	case j.initialization.value == "trig_float":
		return complex(math.Sincos(float64(i + len(j.operands))))
	}
	return complex(j.random.Float64()-0.5, j.random.Float64()-0.5)
}
