// Package host is the CPU as a device: its features, aligned memory, and the
// pool of workers.
package host

import (
	"runtime"
	"slices"
	"sync"
)

// ISA is an instruction set. They are in order of width.
type ISA int

// The instruction sets that kernels are generated for.
const (
	Portable ISA = iota
	NEON
	AVX2
	AVX512
)

var isaNames = []string{"portable", "neon", "avx2", "avx512"}

func (isa ISA) String() string { return isaNames[isa] }

// AtMost returns the widest set, up to limit, that a processor with isa has.
func (isa ISA) AtMost(limit ISA) ISA {
	if limit == NEON && isa > NEON {
		return Portable
	}
	return min(isa, limit)
}

// ParseISA is the inverse of String.
func ParseISA(name string) (ISA, bool) {
	index := slices.Index(isaNames, name)
	return ISA(index), index >= 0
}

// TypicalCaches stands in for the sizes that a processor does not tell.
var TypicalCaches = [3]int{32 << 10, 512 << 10, 8 << 20}

// Processor describes the CPU that the program runs on.
type Processor struct {
	Name                            string
	ISA                             ISA
	AVXVNNI, AVX512VNNI, AVX512BF16 bool
	DotProd, Adders                 bool
	Caches                          [3]int // bytes of data at levels 1 to 3
}

// Detect describes this machine's processor.
var Detect = sync.OnceValue(func() Processor {
	p := Processor{Name: runtime.GOARCH, Caches: TypicalCaches}
	p.identify()
	return p
})
