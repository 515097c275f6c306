// Package tunedb keeps tuning results in an SQLite file, for every process of a
// user to share. Attach it with tensile.WithStore.
//
// A database in trouble costs only time. If the file cannot be read or written,
// is damaged, or stays locked, a [DB] warns once and carries on in memory.
package tunedb

import (
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/shale-go/shale/hipgo"
)

// A DB is a tensile.Store on disk. It reads its file once, and answers from memory.
// It keeps nothing open between calls, and is safe from any goroutine.
type DB struct {
	path string

	mu      sync.RWMutex
	entries map[string]string

	// writing is apart from mu, so that Get never waits for the disk.
	writing sync.Mutex
	err     error
	warned  bool
}

// Open reads the database at path, which the first Put creates if need be. An
// empty path means the user's own, under [hipgo.CacheDir].
func Open(path string) *DB {
	db := &DB{path: path, entries: map[string]string{}}
	if path == "" {
		dir, err := hipgo.CacheDir()
		if err != nil {
			db.err = err // there is nothing to read, so only a Put has cause to warn
			return db
		}
		db.path = filepath.Join(dir, fileName)
	}
	db.note(read(db.path, db.entries))
	return db
}

// Path returns the name of the file. It is empty if the user has no cache folder.
func (db *DB) Path() string { return db.path }

// Err returns why the file may not match what db holds, or nil.
func (db *DB) Err() error {
	db.writing.Lock()
	defer db.writing.Unlock()
	return db.err
}

// Get returns the value of key.
func (db *DB) Get(key string) (string, bool) {
	db.mu.RLock()
	defer db.mu.RUnlock()
	value, ok := db.entries[key]
	return value, ok
}

// Put sets the value of key. It replaces a damaged file. After any other trouble it
// leaves the file alone, so that a process waits for a lock only once.
func (db *DB) Put(key, value string) {
	db.writing.Lock()
	defer db.writing.Unlock()
	db.mu.Lock()
	db.entries[key] = value
	db.mu.Unlock()
	if db.err != nil && !isDamage(db.path, db.err) {
		db.note(db.err)
		return
	}
	db.note(db.write("INSERT OR REPLACE INTO entries (key, value) VALUES (?, ?)", key, value))
}

// All returns the entries, in the order of their keys.
func (db *DB) All() iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		db.mu.RLock()
		entries := maps.Clone(db.entries)
		db.mu.RUnlock()
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if !yield(key, entries[key]) {
				return
			}
		}
	}
}

// Clear removes every entry, those that other processes have added too.
func (db *DB) Clear() error {
	db.writing.Lock()
	defer db.writing.Unlock()
	db.mu.Lock()
	clear(db.entries)
	db.mu.Unlock()
	if db.path != "" {
		db.err = db.write("DELETE FROM entries")
	}
	return db.err
}

func (db *DB) write(statement string, args ...any) error {
	if isDamage(db.path, db.err) {
		setAside(db.path)
	}
	return write(db.path, statement, args...)
}

// note records how the last use of the file went.
func (db *DB) note(err error) {
	if db.err = err; err != nil && !db.warned {
		db.warned = true
		hipgo.Logger().Warn("the tuning database is unusable, so plans may be slower", "cause", err)
	}
}
