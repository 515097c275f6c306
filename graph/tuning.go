package graph

import (
	"slices"
	"sync"

	"github.com/shale-go/shale/tensile"
)

// savedTuning is a Store that puts a saved program's entries behind the caller's, and notes which are used.
type savedTuning struct {
	caller tensile.Store // may be nil
	saved  map[string]string
	mutex  sync.Mutex
	used   map[string]string
}

func (s *settings) attachTuning(m *Model) *savedTuning {
	t := &savedTuning{caller: tensile.Combine(s.planOptions...).Store(), used: map[string]string{}}
	if m.ahead != nil {
		t.saved = m.ahead.tuning
	}
	s.planOptions = append(slices.Clip(s.planOptions), tensile.WithStore(t))
	return t
}

func (t *savedTuning) Get(key string) (value string, ok bool) {
	if t.caller != nil {
		value, ok = t.caller.Get(key)
	}
	if !ok {
		value, ok = t.saved[key]
	}
	if ok {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.used[key] = value
	}
	return value, ok
}

func (t *savedTuning) Put(key, value string) {
	if t.caller != nil {
		t.caller.Put(key, value)
	}
}
