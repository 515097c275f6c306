package dnn

import (
	"sync"

	"github.com/shale-go/shale/dnn/internal/conv"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A planKey is all that a convolution's plan depends on.
type planKey struct {
	device   *hipgo.Device
	option   tensile.Option
	geometry conv.Geometry
	x, w, y  tensor.Layout
	packed   bool
	limits   conv.Limits
	find     FindMode
	epilogue expr.Expr
	inputs   any // an inputList, or nil
}

// An inputList is comparable, as a slice is not.
type inputList struct {
	last problem.Input
	rest any
}

// A planCache keeps recent plans, in two generations. When the young one is full it
// becomes the old one, and a plan that is used again moves back.
type planCache struct {
	mu         sync.Mutex
	young, old map[planKey]*conv.Plan
	kernels    int // in the young plans
}

// generationKernels bounds the cache, at a few kilobytes for each kernel.
const generationKernels = 1024

var convPlans planCache

func (c *planCache) get(key *planKey) *conv.Plan {
	c.mu.Lock()
	young, old := c.young[*key], c.old[*key]
	c.mu.Unlock()
	if young != nil || old == nil {
		return young
	}
	c.put(key, old)
	return old
}

func (c *planCache) put(key *planKey, plan *conv.Plan) {
	size := plan.Kernels() + 1
	if size > generationKernels {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil || c.kernels+size > generationKernels {
		c.young, c.old, c.kernels = map[planKey]*conv.Plan{}, c.young, 0
	}
	c.young[*key], c.kernels = plan, c.kernels+size
}

// cachedPlan is choose, for a plan that is not in the cache. Goroutines that miss at once each plan.
func (d *ConvDesc) cachedPlan(dev *hipgo.Device, p *conv.Problem, opts []tensile.Option) (*conv.Plan, error) {
	key := planKey{
		device: dev, option: tensile.Combine(opts...), geometry: p.Geometry, x: p.X, w: p.W, y: p.Y, packed: p.Packed,
		limits: d.limits(), find: d.Find, epilogue: d.Epilogue.Value,
	}
	for _, in := range d.Epilogue.Inputs {
		key.inputs = inputList{in, key.inputs}
	}
	if plan := convPlans.get(&key); plan != nil {
		return plan, nil
	}
	plan, err := d.choose(dev, p, opts)
	if err == nil && d.Find != FindNormal {
		convPlans.put(&key, plan)
	}
	return plan, err
}
