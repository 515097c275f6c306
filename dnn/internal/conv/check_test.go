package conv

import (
	"errors"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestFindLeavesOutASolverThatIsWrong(t *testing.T) {
	image := tensor.Dense(tensor.Float32, 1, 4, 6, 6)
	problemWith := func(pad int) *Problem {
		p := &Problem{Target: hipgo.Host().Target(), X: image, W: tensor.Dense(tensor.Float32, 4, 4, 3, 3), Y: image, Sum: tensor.Float32}
		p.Geometry = Geometry{DType: tensor.Float32, Groups: 1, In: 4, Out: 4, Axes: 2}
		for axis := range p.Axes {
			p.Paths[axis] = problem.Slide{Taps: 3, Stride: 1, Dilation: 1, Pad: pad, PadAfter: 2 - pad}
		}
		return p
	}
	p := problemWith(1)
	right, err := implicitGemm.Recipe(p)
	if err != nil {
		t.Fatal(err)
	}
	shifted, err := im2colGemm.Recipe(problemWith(0))
	if err != nil {
		t.Fatal(err)
	}
	w, err := newWorkbench(t.Context(), hipgo.Host(), p)
	if err != nil {
		t.Fatal(err)
	}
	defer w.close()
	if trials, err := w.race([]*Recipe{shifted, right}, nil); err != nil || len(trials) != 1 || trials[0].Solver != &implicitGemm {
		t.Errorf("got %v and %v, want only the right solver", trials, err)
	}
	if _, err := w.race([]*Recipe{shifted}, nil); !errors.Is(err, tensile.ErrWrongResult) {
		t.Errorf("got %v, want a wrong result", err)
	}
}
