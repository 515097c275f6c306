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
}

// plansPerSegment bounds the cache, and so the memory that many shapes can take.
const plansPerSegment = 64

// planCache holds the plans used most recently.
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
func (c *planCache) add(p *plan, capacity int) *plan {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if element, ok := c.byKey[p.key]; ok {
		return element.Value.(*plan)
	}
	if c.byKey == nil {
		c.byKey = make(map[string]*list.Element)
	}
	c.byKey[p.key] = c.recent.PushFront(p)
	if c.recent.Len() > capacity {
		delete(c.byKey, c.recent.Remove(c.recent.Back()).(*plan).key)
	}
	return p
}

// planFor returns the plan of the segment after parent's, for the sizes that the run has met so far.
func (s *session) planFor(segment int, parent *lower.Binding) (*plan, error) {
	s.key = binary.AppendUvarint(s.key[:0], uint64(segment))
	for _, size := range s.sizes {
		s.key = binary.AppendVarint(s.key, size)
	}
	if p := s.program.plans.find(s.key); p != nil {
		return p, nil
	}
	binding, err := s.program.Bind(parent, s.sizes)
	if err != nil {
		return nil, err
	}
	bytes, err := layOut(binding)
	if err != nil {
		return nil, err
	}
	return s.program.plans.add(&plan{binding, bytes, string(s.key)}, plansPerSegment*len(s.program.Segments)), nil
}
