package exec

import (
	"container/list"
	"encoding/binary"
	"sync"

	"github.com/shale-go/shale/graph/internal/lower"
)

// A plan is a binding whose memory has been laid out. It is immutable.
type plan struct {
	*lower.Binding
	arenaBytes int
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
}

func (c *planCache) find(key []byte) *plan {
	c.mutex.Lock()
	defer c.mutex.Unlock()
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
	s.key = binary.AppendUvarint(s.key[:0], before)
	for _, slot := range segment.Slots {
		s.key = binary.AppendVarint(s.key, s.sizes[slot])
	}
	cache := &s.owner.plans[segment.ID]
	if p := cache.find(s.key); p != nil {
		return p, nil
	}
	binding, err := s.program.Bind(s.bound, s.sizes)
	if err != nil {
		return nil, err
	}
	bytes, err := layOut(binding)
	if err != nil {
		return nil, err
	}
	return cache.add(&plan{binding, bytes, string(s.key), s.owner.serials.Add(1)}), nil
}
