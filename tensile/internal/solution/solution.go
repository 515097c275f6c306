// Package solution says how a problem is solved: which kernel, with which sizes of tile.
package solution

import (
	"fmt"
	"strconv"
	"strings"
)

// Params are the choices that make a solution. A kernel uses those it needs,
// and leaves the rest zero. Fields may be added, and never renamed: tables store them.
type Params struct {
	Kernel  string
	M, N, K int // the tile, or the cache block
	Split   int // how many parts share one sum
	Stages  int // tiles in flight
	Threads int // that work on one tile or row
	Vector  int // elements in one access
}

type field struct {
	name  string
	value *int
}

func (p *Params) fields() []field {
	return []field{
		{"m", &p.M}, {"n", &p.N}, {"k", &p.K}, {"split", &p.Split},
		{"stages", &p.Stages}, {"threads", &p.Threads}, {"vector", &p.Vector},
	}
}

// A Solution is one way to compute a problem. It is opaque and comparable, and
// prints as a short string such as "tiled m=64 n=64 k=16".
type Solution struct{ params Params }

// New returns the solution with the given parameters.
func New(p Params) Solution { return Solution{p} }

// Open returns the parameters of s.
func Open(s Solution) Params { return s.params }

func (s Solution) String() string {
	text := s.params.Kernel
	for _, f := range s.params.fields() {
		if *f.value != 0 {
			text += fmt.Sprintf(" %s=%d", f.name, *f.value)
		}
	}
	return text
}

// Parse reads what String wrote.
func Parse(text string) (Solution, error) {
	words := strings.Split(text, " ")
	p := Params{Kernel: words[0]}
	for _, word := range words[1:] {
		name, number, _ := strings.Cut(word, "=")
		for _, f := range p.fields() {
			if f.name == name {
				*f.value, _ = strconv.Atoi(number) // a bad number fails the comparison below
			}
		}
	}
	if s := New(p); p.Kernel != "" && s.String() == text {
		return s, nil
	}
	return Solution{}, fmt.Errorf("%q is not a solution that this version understands", text)
}
