package hipgo

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/shale-go/shale/hipgo/internal/driver"
)

// A Recorder finds out which kernels some work needs on a GPU that need not be
// there. Do the work on its Device, and then call [Recorder.Bundle].
type Recorder struct {
	device *Device
	mu     sync.Mutex
	asked  map[string]request // by digest
}

type request struct {
	source  string
	options []string
}

// NewRecorder returns a recorder for a GPU's Target. It fails with
// [ErrNoCompiler] if that could not be compiled for.
func NewRecorder(t Target) (*Recorder, error) {
	if _, err := compilerFor(t); err != nil {
		return nil, err
	}
	g, err := newGPU(driver.Absent())
	if err != nil {
		return nil, err
	}
	r := &Recorder{asked: map[string]request{}}
	r.device = &Device{properties: Properties{ID: "recorder", Name: "no card", Target: t}, gpu: g, recorder: r}
	return r, nil
}

// Device returns a GPU that checks every call and carries none out: its memory holds
// nothing, its kernels compute nothing, and its Compile only notes the source.
func (r *Recorder) Device() *Device { return r.device }

// Len returns how many different sources have been noted.
func (r *Recorder) Len() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.asked)
}

func (r *Recorder) note(source string, options []string) *Module {
	key := digest(source, options)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked[key] = request{source, slices.Clone(options)}
	return &Module{device: r.device}
}

// Bundle compiles the sources noted so far, on every core.
func (r *Recorder) Bundle(ctx context.Context) (*Bundle, error) {
	r.mu.Lock()
	asked := maps.Clone(r.asked)
	r.mu.Unlock()

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	b := &Bundle{Target: r.device.Target(), Code: map[string][]byte{}}
	var mu sync.Mutex
	var compilers sync.WaitGroup
	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	for key, kernel := range asked {
		if cores <- struct{}{}; ctx.Err() != nil {
			break
		}
		compilers.Go(func() {
			defer func() { <-cores }()
			code, err := Compile(b.Target, kernel.source, kernel.options...)
			if err != nil {
				fail(err)
			}
			mu.Lock()
			defer mu.Unlock()
			b.Code[key] = code
		})
	}
	compilers.Wait()
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return b, nil
}
