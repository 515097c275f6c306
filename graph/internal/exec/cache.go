package exec

import (
	"container/list"
	"encoding/binary"
	"sync"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/limit"
	"github.com/shale-go/shale/graph/internal/lower"
)

// A plan is a binding whose steps have been scheduled, and whose memory laid out. It is immutable.
type plan struct {
	*lower.Binding
	schedule
	arenaBytes int
	allBytes   int // with the outputs
	key        string
	serial     uint64 // stands for all the sizes met up to its segment
}

// plansPerSegment bounds the cache, and so the memory that many shapes can take.
const plansPerSegment = 64

// planCache holds a segment's plans used most recently.
type planCache struct {
	mutex  sync.Mutex
	byKey  map[string]*list.Element
	recent list.List // of *plan, the latest first
	// promised has, for each plan that is being bound ahead of its run, what closes when that ends.
	promised map[string]chan struct{}
}

// promise makes find wait for a key until done is called. Done is nil if the plan is there, or on its way.
func (c *planCache) promise(key []byte) (kept string, done func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.byKey[string(key)] != nil || c.promised[string(key)] != nil {
		return "", nil
	}
	if c.promised == nil {
		c.promised = make(map[string]chan struct{})
	}
	kept, bound := string(key), make(chan struct{})
	c.promised[kept] = bound
	return kept, func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		delete(c.promised, kept)
		close(bound)
	}
}

func (c *planCache) find(key []byte) *plan {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if bound := c.promised[string(key)]; bound != nil {
		c.mutex.Unlock()
		<-bound
		c.mutex.Lock()
	}
	element, ok := c.byKey[string(key)]
	if !ok {
		return nil
	}
	c.recent.MoveToFront(element)
	return element.Value.(*plan)
}

// add returns p, or its equal if another run has added that meanwhile.
func (c *planCache) add(p *plan) *plan {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if element, ok := c.byKey[p.key]; ok {
		return element.Value.(*plan)
	}
	if c.byKey == nil {
		c.byKey = make(map[string]*list.Element)
	}
	c.byKey[p.key] = c.recent.PushFront(p)
	if c.recent.Len() > plansPerSegment {
		delete(c.byKey, c.recent.Remove(c.recent.Back()).(*plan).key)
	}
	return p
}

// planFor returns a segment's plan for the sizes met so far: those that the plan
// of the serial number before stands for, and the segment's own.
func (s *session) planFor(segment *lower.Segment, before uint64) (*plan, error) {
	s.key = appendKey(s.key[:0], before, segment, s.sizes)
	if p := s.owner.plans[segment.ID].find(s.key); p != nil {
		return p, nil
	}
	return s.owner.bind(s.program, s.bound, s.sizes, string(s.key))
}

func appendKey(key []byte, before uint64, segment *lower.Segment, sizes []int64) []byte {
	key = binary.AppendUvarint(key, before)
	for _, slot := range segment.Slots {
		key = binary.AppendVarint(key, sizes[slot])
	}
	return key
}

// bind makes the plan of the segment after the earlier ones, and keeps it under a key.
func (p *Program) bind(program *lower.Program, earlier []*lower.Binding, sizes []int64, key string) (_ *plan, err error) {
	defer errs.Recover(&err)
	binding, err := program.Bind(earlier, sizes)
	if err != nil {
		return nil, err
	}
	s := inOrder(len(binding.Steps))
	if target := p.Device.Target(); target.IsGPU() {
		binding.Sequence()
		s = scheduleOf(binding.Steps, target.L2/2)
	}
	bytes, err := layOut(binding, s)
	if err != nil {
		return nil, err
	}
	all := bytes
	for _, output := range binding.Outputs {
		all = limit.Sum(all, output.Extent())
	}
	return p.plans[program.Segments[len(earlier)].ID].add(&plan{binding, s, bytes, all, key, p.serials.Add(1)}), nil
}
