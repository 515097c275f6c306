// Package logic is what Tensile calls library logic: it names problems by keys,
// keeps what was measured for them in tables, and chooses a solution from that.
package logic

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shale-go/shale/hipgo"
)

// version starts every key. It changes if the meaning of a key or a ranking does.
const version = "v1"

// A Key names the problems on one target that are expected to have the same best
// solution. It leaves out what hardly matters to that, such as the epilogue.
//
// Its text omits every field that has its default, so a new field keeps old keys valid:
//
//	v1 sm_90a units=132 contraction type=float16 packed: m=128 n=768 k=768
type Key struct {
	// Class is the target, the kind of problem, its types and its layouts.
	Class string
	Sizes Sizes
}

// Sizes tell apart the problems of a class. Those up to 1 are left out of the text.
type Sizes [len(sizeNames)]int

// The indices of Sizes.
const (
	batch = iota
	rows
	columns
	depth
	taps
	step
)

var sizeNames = [...]string{batch: "batch", rows: "m", columns: "n", depth: "k", taps: "taps", step: "step"}

func (k Key) String() string {
	text := append(make(words, 0, 128), k.Class...)
	text = append(text, ':')
	for i, size := range k.Sizes {
		text.number(sizeNames[i], size)
	}
	return string(text)
}

// KeyFor returns the text of the key of any subject on a target.
func KeyFor(t hipgo.Target, subject string) string {
	w := wordsFor(t)
	w.add(subject)
	return string(w)
}

// parseKey reads what String wrote, and nothing else.
func parseKey(text string) (Key, bool) {
	class, sizes, _ := strings.Cut(text, ":")
	k := Key{Class: class}
	for word := range strings.FieldsSeq(sizes) {
		name, number, _ := strings.Cut(word, "=")
		if i := slices.Index(sizeNames[:], name); i >= 0 {
			k.Sizes[i], _ = strconv.Atoi(number) // a bad number fails the comparison below
		}
	}
	return k, k.String() == text
}

// A point is Sizes on a logarithmic scale.
type point [len(sizeNames)]float64

func (s Sizes) point() (p point) {
	for i, size := range s {
		p[i] = math.Log2(float64(max(size, 1)))
	}
	return p
}

// distance counts the doublings and halvings that lead from p to q.
func (p *point) distance(q *point) (d float64) {
	for i := range p {
		d += math.Abs(p[i] - q[i])
	}
	return d
}

// words is the text of a key in the making.
type words []byte

func (w *words) add(parts ...string) {
	*w = append(*w, ' ')
	for _, part := range parts {
		*w = append(*w, part...)
	}
}

func (w *words) flag(name string, set bool) {
	if set {
		w.add(name)
	}
}

func (w *words) number(name string, n int) {
	if n > 1 {
		w.add(name, "=")
		*w = strconv.AppendInt(*w, int64(n), 10)
	}
}

// wordsFor starts a key with its version and its target.
func wordsFor(t hipgo.Target) words {
	w := append(make(words, 0, 128), version...)
	w.add(t.Arch)
	w.flag("simulated", t.Features.Has(hipgo.Simulated))
	w.number("units", t.Units)
	if !t.IsGPU() {
		w.number("l2", t.L2) // an instruction set alone says little about a processor
	}
	return w
}
