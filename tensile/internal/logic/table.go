package logic

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
)

// ErrFormat says that a text is not a logic file that this version reads.
var ErrFormat = errors.New("not a logic file")

// header is the first line of a file. Each other line is a key and a value, separated by a tab.
var header = []string{"shale logic", "1"}

// A Table holds entries, whether it understands them or not. The zero Table is
// empty, and its methods are safe from any goroutine.
type Table struct {
	mu      sync.RWMutex
	values  map[string]string
	classes map[string][]*entry // an index of values; nil until it is needed
}

// An entry is one whose key is understood.
type entry struct {
	key     string
	point   point
	ranking func() Ranking
}

// Get returns the value of key.
func (t *Table) Get(key string) (string, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	value, ok := t.values[key]
	return value, ok
}

// Put sets the value of key.
func (t *Table) Put(key, value string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.values == nil {
		t.values = map[string]string{}
	}
	t.values[key], t.classes = value, nil
}

// class returns the entries of one class, in the order of their keys.
func (t *Table) class(name string) []*entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.classes == nil {
		t.classes = map[string][]*entry{}
		for _, key := range slices.Sorted(maps.Keys(t.values)) {
			if k, ok := parseKey(key); ok {
				value := t.values[key]
				ranking := sync.OnceValue(func() Ranking { return ParseRanking(value) })
				t.classes[k.Class] = append(t.classes[k.Class], &entry{key, k.Sizes.point(), ranking})
			}
		}
	}
	return t.classes[name]
}

// Read adds the entries of a file.
func (t *Table) Read(r io.Reader) error {
	const byteOrderMark = "\ufeff" // which some editors add
	text := bufio.NewReader(r)
	if start, _ := text.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
		_, _ = text.Discard(len(start)) // it has been read
	}
	in := csv.NewReader(text)
	in.Comma, in.FieldsPerRecord = '\t', len(header)
	if first, err := in.Read(); !slices.Equal(first, header) {
		if err != nil && err != io.EOF && !errors.As(err, new(*csv.ParseError)) {
			return err
		}
		return fmt.Errorf("%w of version %s: it must start with %q, a tab and %[2]s", ErrFormat, header[1], header[0])
	}
	lines, err := in.ReadAll()
	if errors.As(err, new(*csv.ParseError)) {
		return fmt.Errorf("%w: %w", ErrFormat, err)
	}
	for _, line := range lines {
		t.Put(line[0], line[1])
	}
	return err
}

// Write writes the entries as a file, in the order of their keys.
func (t *Table) Write(w io.Writer) error {
	lines := [][]string{header}
	t.mu.RLock()
	for _, key := range slices.Sorted(maps.Keys(t.values)) {
		lines = append(lines, []string{key, t.values[key]})
	}
	t.mu.RUnlock()
	out := csv.NewWriter(w)
	out.Comma = '\t'
	return out.WriteAll(lines)
}
