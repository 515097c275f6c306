package host

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/cpu"
)

func cpuid(leaf, subleaf uint32) (a, b, c, d uint32)

// pause tells the processor that the caller is spinning.
func pause()

const (
	leafFeatures    = 1
	leafIntelCaches = 4
	leafExtended    = 0x80000000
	leafName        = 0x80000002 // and the next two
	leafAMDCaches   = 0x8000001d
	startOfAMD      = 0x68747541 // "Auth" of AuthenticAMD
	bitF16C         = 1 << 29
)

func (p *Processor) identify() {
	x := &cpu.X86
	if _, _, c, _ := cpuid(leafFeatures, 0); x.HasAVX2 && x.HasFMA && c&bitF16C != 0 {
		p.ISA = AVX2
		if x.HasAVX512F && x.HasAVX512VL && x.HasAVX512BW && x.HasAVX512DQ {
			p.ISA = AVX512
		}
	}
	p.AVXVNNI, p.AVX512VNNI, p.AVX512BF16 = x.HasAVXVNNI, x.HasAVX512VNNI, x.HasAVX512BF16

	last, vendor, _, _ := cpuid(0, 0)
	p.Adders = vendor == startOfAMD && p.ISA == AVX512 // which began with Zen 4
	lastExtended, _, _, _ := cpuid(leafExtended, 0)
	if last >= leafIntelCaches {
		p.readCaches(leafIntelCaches)
	}
	if lastExtended >= leafAMDCaches {
		p.readCaches(leafAMDCaches)
	}
	if lastExtended >= leafName+2 {
		p.Name = brandName()
	}
}

// readCaches walks a leaf that lists one cache for each subleaf. Both vendors
// use one layout, and each leaves the other's leaf empty.
func (p *Processor) readCaches(leaf uint32) {
	const none, instructions = 0, 2
	for subleaf := range uint32(16) {
		a, b, c, _ := cpuid(leaf, subleaf)
		kind, level := a&0x1f, int(a>>5&7)
		if kind == none {
			return
		}
		if kind == instructions || level < 1 || level > len(p.Caches) {
			continue
		}
		ways, partitions, line, sets := b>>22+1, b>>12&0x3ff+1, b&0xfff+1, c+1
		p.Caches[level-1] = int(ways) * int(partitions) * int(line) * int(sets)
	}
}

func brandName() string {
	var name []byte
	for part := range uint32(3) {
		a, b, c, d := cpuid(leafName+part, 0)
		for _, word := range []uint32{a, b, c, d} {
			name = binary.LittleEndian.AppendUint32(name, word)
		}
	}
	return strings.Trim(string(name), " \x00")
}
