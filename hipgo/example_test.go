package hipgo_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/shale-go/shale/hipgo"
)

// The same calls move memory on a GPU and on the CPU.
func Example() {
	dev, err := hipgo.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	defer dev.Close()
	stream, err := dev.NewStream()
	if err != nil {
		log.Fatal(err)
	}
	defer stream.Close()
	buffer, err := dev.Alloc(3 * 4)
	if err != nil {
		log.Fatal(err)
	}
	defer buffer.Close()

	back := make([]float32, 3)
	err = errors.Join(
		stream.Copy(buffer.Span(), hipgo.SpanOf([]float32{1, 2, 3})),
		stream.Copy(hipgo.SpanOf(back), buffer.Span()))
	fmt.Println(back, err)
	// Output: [1 2 3] <nil>
}

func ExampleStream_Launch() {
	dev, err := hipgo.Open("gpu")
	if err != nil {
		log.Fatal(err)
	}
	module, err := dev.Compile(`
		extern "C" __global__ void scale(float *x, int n, float factor) {
			int i = blockIdx.x * blockDim.x + threadIdx.x;
			if (i < n) x[i] *= factor;
		}`)
	if err != nil {
		log.Fatal(err)
	}
	values := []float32{1, 2, 3}
	scale, err1 := module.Function("scale")
	stream, err2 := dev.NewStream()
	x, err3 := dev.Alloc(4 * len(values))
	if err := errors.Join(err1, err2, err3); err != nil {
		log.Fatal(err)
	}

	var args hipgo.Args
	args.Span(x.Span())
	args.Int32(int32(len(values)))
	args.Float32(10)
	err = errors.Join(
		stream.Copy(x.Span(), hipgo.SpanOf(values)),
		stream.Launch(scale, hipgo.Launch{Block: [3]int{64}}, &args),
		stream.Copy(hipgo.SpanOf(values), x.Span()))
	fmt.Println(values, err)
}

type squares []int

func (s squares) Do(task, _ int) { s[task] = task * task }

func ExampleStream_Parallel() {
	stream, err := hipgo.Host().NewStream()
	if err != nil {
		log.Fatal(err)
	}
	job := make(squares, 5)
	err = stream.Parallel(len(job), job)
	fmt.Println(job, err)
	// Output: [0 1 4 9 16] <nil>
}

func ExampleTargetFor() {
	target, err := hipgo.TargetFor("gfx942")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(target.Vendor, target.WarpSize, target.Features)
	// Output: AMD 64 bf16,matrix-cores
}
