package hipgo

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// A Bundle holds code objects that were compiled ahead, so that a GPU can run them
// with no compiler. A [Recorder] makes one. It must not change once a device has it.
type Bundle struct {
	// Target is what the code was chosen and compiled for.
	Target Target
	// Code has each object under a digest of its source and options. So code of
	// another release is used only where the text is still the same.
	Code map[string][]byte
}

// WithBundle lets "auto" take a GPU that has no compiler, if b's code is for it.
// The device is as [Device.WithBundle] returns it.
func WithBundle(b *Bundle) Option { return func(s *settings) { s.bundle = b } }

// WithBundle returns a device on the same GPU whose Compile looks in b first. It is
// closed apart from d. If b is nil or d's already, or d is the CPU, the result is d.
//
// Cards of one architecture differ in size, and so in the kernels that suit them.
// With no compiler at hand, the device reports b's Target, so that b's are chosen.
func (d *Device) WithBundle(b *Bundle) *Device {
	if b == nil || b == d.bundle || d.gpu == nil || d.closed.Load() {
		return d
	}
	with := &Device{properties: d.properties, gpu: d.gpu, bundle: b}
	if t := d.Target(); t != b.Target && b.runsOn(t) {
		if _, err := compilerFor(t); err != nil {
			with.properties.Target = b.Target
		}
	}
	return with
}

// runsOn reports whether a device of Target t can load and launch b's code.
func (b *Bundle) runsOn(t Target) bool {
	if b == nil {
		return false
	}
	own := b.Target
	return own.Arch == t.Arch && own.Features == t.Features && own.WarpSize == t.WarpSize && own.SharedMemory <= t.SharedMemory
}

// find returns the code that serves t for a source, or nil.
func (b *Bundle) find(t Target, source string, options []string) []byte {
	if !b.runsOn(t) {
		return nil
	}
	return b.Code[digest(source, options)]
}

// whyNot says why b did not serve t.
func (b *Bundle) whyNot(t Target) string {
	switch {
	case b.runsOn(t):
		return "this kernel is not among those compiled ahead"
	case b.Target.Arch == t.Arch:
		return "the kernels compiled ahead are for another kind of " + t.Arch
	}
	return "the kernels compiled ahead are for " + b.Target.Arch
}

// digest is part of saved programs' format.
func digest(source string, options []string) string {
	hash := sha256.New()
	for _, part := range append([]string{source}, options...) {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
