package cpu

import (
	"errors"
	"runtime"
	"sync"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/cpu/vec/arm64"
	"github.com/shale-go/shale/tensile/internal/cpu/vec/x86"
)

// A machine is what the kernels know of a processor.
type machine struct {
	isa        *vec.ISA // nil if no code is generated
	threads    int
	l1, l2, l3 int
	adders     bool // see hipgo.Adders
	streams    bool // transposes write past the caches
}

func machineFor(t hipgo.Target) machine {
	m := machine{threads: max(t.Units, 1), l1: t.L1, l2: t.L2, l3: t.L3}
	switch runtime.GOARCH + " " + t.Arch {
	case "amd64 avx2", "amd64 avx512":
		m.isa = x86.ISA(x86.Options{AVX512: t.Arch == "avx512", VNNI: t.Features.Has(hipgo.VNNI), BF16: t.Features.Has(hipgo.BF16)})
		m.adders = t.Arch == "avx512" && t.Features.Has(hipgo.Adders) // pairs need 32 registers
	case "arm64 neon":
		if m.isa = arm64.NEON; t.Features.Has(hipgo.DotProd) {
			m.isa = arm64.NEONDot
		}
	}
	return m
}

// hasSmallL2 picks between two tunings of products: Zen 3's, where lines that are
// fetched far ahead push out those in use, and Zen 4's.
func (m machine) hasSmallL2() bool { return m.l2 < 1<<20 }

var warnOnce sync.Once

// generate returns the function that emit builds, or nil if the Go twin must do instead.
// Profiles and logs call it name.
func generate(isa *vec.ISA, name string, emit func(vec.Builder) bool) *jit.Code {
	if isa == nil {
		return nil
	}
	b := isa.New()
	if !emit(b) {
		return nil
	}
	text, err := b.Finish()
	if err != nil {
		hipgo.Logger().Debug("a kernel runs in Go", "kernel", name, "reason", err)
		return nil
	}
	hipgo.Logger().Debug("generated a kernel", "kernel", name, "bytes", len(text))
	code, err := jit.Load(name, text)
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		warnOnce.Do(func() { hipgo.Logger().Warn("generated code cannot run; kernels will be slow", "reason", err) })
	}
	return code
}

// A cache holds what was generated for each key. Plans keep their own code
// alive, so a full cache can simply start again.
type cache[K comparable, V any] struct {
	mu      sync.RWMutex
	entries map[K]V
}

const cacheEntries = 4096

func (c *cache[K, V]) get(key *K, build func() V) V {
	c.mu.RLock()
	v, ok := c.entries[*key]
	c.mu.RUnlock()
	if ok {
		return v
	}
	v = build()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || len(c.entries) >= cacheEntries {
		c.entries = map[K]V{}
	}
	c.entries[*key] = v
	return v
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
func roundUp(a, b int) int { return ceilDiv(a, b) * b }
func abs(a int) int        { return max(a, -a) }

// share returns the range of part i when n items are divided evenly into parts.
func share(n, parts, i int) (first, end int) {
	if parts == 1 {
		return i * n, (i + 1) * n
	}
	each, extra := n/parts, n%parts
	return i*each + min(i, extra), (i+1)*each + min(i+1, extra)
}

// evenStep returns the step, at most limit and a multiple of unit, that covers n in
// the fewest and most equal steps.
func evenStep(n, limit, unit int) int {
	steps := ceilDiv(max(n, 1), max(limit/unit, 1)*unit)
	return roundUp(ceilDiv(max(n, 1), steps), unit)
}
