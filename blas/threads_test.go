package blas

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"sync"
	"testing"
	"time"
)

// workers counts the pool's goroutines, and those of them that are parked.
func workers() (all, parked int) {
	stacks := make([]byte, 1<<20)
	stacks = stacks[:runtime.Stack(stacks, true)]
	for _, stack := range regexp.MustCompile(`\[(.*)\]:\n(.+\n)*created by .*/host\.\(\*pool\)`).FindAllSubmatch(stacks, -1) {
		if all++; string(stack[1]) == "chan receive" {
			parked++
		}
	}
	return all, parked
}

// It runs in a process of its own, whose pool has yet to start.
func TestThreadsFitTheContainer(t *testing.T) {
	if os.Getenv("BLAS_TEST_CHILD") == "" {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "BLAS_TEST_CHILD=1", "GOMAXPROCS=3")
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	square := func(n int) {
		ones, c := RowMajor(repeat[float32](1, n*n), n, n, n), make([]float32, n*n)
		if err := Gemm(nil, 1, ones, ones, 0, RowMajor(c, n, n, n)); err != nil || c[n*n-1] != float32(n) {
			t.Errorf("%d ones sum to %v: %v", n, c[n*n-1], err)
		}
	}
	square(8)
	if all, _ := workers(); all != 0 {
		t.Errorf("an 8×8 product started %d workers", all)
	}
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() { square(200) })
	}
	callers.Wait()
	if all, _ := workers(); all != 2 {
		t.Errorf("16 callers have %d workers, want 2", all)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		if all, parked := workers(); parked == all {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%d idle workers still spin", all-parked)
		}
	}
}
