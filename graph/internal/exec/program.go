// Package exec runs lowered programs. It binds each new set of sizes, plans its
// memory, moves inputs and outputs, and on a GPU replays what it has seen before.
package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/lower"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// Values are inputs or outputs, by name.
type Values = map[string]tensor.Value

// Program is a lowered program with what its runs share. It is safe from any goroutine.
type Program struct {
	*lower.Program
	// Inputs and Outputs are the ports as the model has them, a container being one.
	Inputs, Outputs []Port

	plans      []planCache // by segment
	serials    atomic.Uint64
	foreseeing sync.WaitGroup // of the bindings ahead of their runs

	running sync.RWMutex // each run holds it for reading
	closed  bool

	admission *admission
	mutex     sync.Mutex
	idle      []*session

	script *Script      // nil except in rehearsals
	onRead func([]byte) // likewise, and in traces
}

// New lowers a swept graph, which is used up.
func New(g *ir.Graph, dev *hipgo.Device, opts ...tensile.Option) (*Program, error) {
	lowered, err := lower.Lower(g, dev, opts...)
	if err != nil {
		return nil, err
	}
	return &Program{
		Program:   lowered,
		Inputs:    modelPorts(lowered.Inputs, g.Containers.Inputs),
		Outputs:   modelPorts(lowered.Outputs, g.Containers.Outputs),
		plans:     make([]planCache, lowered.AllSegments),
		admission: newAdmission(dev.Target(), runtime.GOMAXPROCS(0)),
	}, nil
}

var errClosed = fmt.Errorf("%w: the program is closed", hipgo.ErrClosed)

// Run computes the outputs, and adds to out those that it lacks. If profile is
// not nil, the time of each step is appended to it.
func (p *Program) Run(ctx context.Context, in, out Values, profile *[]Timing) error {
	p.running.RLock()
	defer p.running.RUnlock()
	if p.closed {
		return errClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := cmp.Or(checkNames("input", in, p.Inputs), checkNames("output", out, p.Outputs)); err != nil {
		return err
	}
	if err := p.admission.enter(ctx); err != nil {
		return err
	}
	defer p.admission.leave()
	s, err := p.lease()
	if err != nil {
		return err
	}
	defer p.giveBack(s)
	if p.hasContainers() {
		return s.runContainers(ctx, in, out, profile)
	}
	return s.run(ctx, in, out, profile)
}

// lease returns the session used last, whose memory is the likeliest to be in cache.
func (p *Program) lease() (*session, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.idle) == 0 {
		return newSession(p)
	}
	s := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return s, nil
}

func (p *Program) giveBack(s *session) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = append(p.idle, s)
}

// Close waits for the runs in progress, and frees everything.
func (p *Program) Close() error {
	p.running.Lock()
	defer p.running.Unlock()
	p.foreseeing.Wait()
	var err error
	for _, s := range p.idle {
		err = errors.Join(err, s.close(), s.lanes.close())
	}
	p.closed, p.idle, p.plans = true, nil, nil
	return errors.Join(err, p.Program.Close())
}
