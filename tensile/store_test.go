package tensile_test

import (
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
)

func TestRecallIsForOneTargetAndSubject(t *testing.T) {
	store, cpu := tensile.WithStore(new(tensile.Logic)), hipgo.Host().Target()
	wider := cpu
	wider.Units++
	tensile.Option{}.Remember(cpu, "mine", "lost without a store")
	store.Remember(cpu, "mine", "kept")
	if got, ok := store.Recall(cpu, "mine"); !ok || got != "kept" {
		t.Errorf("recalled %q, %v", got, ok)
	}
	if got, ok := (tensile.Option{}).Recall(cpu, "mine"); ok {
		t.Errorf("recalled %q without a store", got)
	}
	if got, ok := store.Recall(cpu, "yours"); ok {
		t.Errorf("recalled %q for another subject", got)
	}
	if got, ok := store.Recall(wider, "mine"); ok {
		t.Errorf("recalled %q for another target", got)
	}
}

// mapStore is a Store that == cannot compare. It serves one goroutine.
type mapStore map[string]string

func (s mapStore) Get(key string) (string, bool) { value, ok := s[key]; return value, ok }
func (s mapStore) Put(key, value string)         { s[key] = value }

func TestHandleOptionChangesOnlyWhenAResultIsStored(t *testing.T) {
	h, err := tensile.NewHandle(nil, tensile.WithStore(mapStore{}))
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	before := h.Option()
	if h.Option() != before {
		t.Error("the option changed with nothing stored")
	}
	before.Remember(h.Device().Target(), "mine", "kept")
	if h.Option() == before {
		t.Error("plans cached under the option would miss the new result")
	}
}
