package tensile

import (
	"io"
	"sync/atomic"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/logic"
)

// A Store keeps what measuring found, so that later plans can use it. Package
// tunedb has one on disk, and [Logic] is one in memory.
//
// Keys and values are text that belongs to whichever library wrote it. A key
// starts with its version and names its target, and a reader ignores what it does
// not understand, so one Store serves every device, library and release.
//
// Its methods must be safe from any goroutine. They report no errors, because a
// Store in trouble may cost time and nothing else. Get is called for every plan
// that has a choice to make, and should answer from memory.
type Store interface {
	Get(key string) (value string, ok bool)
	Put(key, value string)
}

// Recall returns what [Option.Remember] was told about subject on t: from o's
// [Store], else from the table embedded for t. A value that the caller does not
// understand, or that no longer applies, is to be ignored.
//
// The two let a library above tensile keep choices of its own beside tensile's.
// A subject starts with that library's name, as in "dnn conv forward …".
func (o Option) Recall(t hipgo.Target, subject string) (value string, ok bool) {
	key := logic.KeyFor(t, subject)
	if store := o.Store(); store != nil {
		if value, ok = store.Get(key); ok {
			return value, true
		}
	}
	if table := logic.Embedded(t.Arch); table != nil {
		return table.Get(key)
	}
	return "", false
}

// Remember puts value in o's [Store], if it has one, for [Option.Recall].
func (o Option) Remember(t hipgo.Target, subject, value string) {
	put(o.Store(), logic.KeyFor(t, subject), value)
}

// puts counts the results that this process has stored, in any Store.
var puts atomic.Uint32

func put(store Store, key, value string) {
	if store != nil {
		store.Put(key, value)
		puts.Add(1)
	}
}

// Logic is a [Store] in memory that can be kept as a text file. Unlike other
// Stores, it also serves problems whose sizes are near those of an entry.
// The zero Logic is empty and ready to use.
type Logic struct{ table logic.Table }

// ReadLogic reads a file that [Logic.Write] wrote.
func ReadLogic(r io.Reader) (*Logic, error) {
	l := new(Logic)
	if err := l.table.Read(r); err != nil {
		return nil, err
	}
	return l, nil
}

// Get implements [Store].
func (l *Logic) Get(key string) (string, bool) { return l.table.Get(key) }

// Put implements [Store].
func (l *Logic) Put(key, value string) { l.table.Put(key, value) }

// Write writes every entry, in the order of the keys.
func (l *Logic) Write(w io.Writer) error { return l.table.Write(w) }
