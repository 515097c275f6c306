package host

import "golang.org/x/sys/cpu"

func (p *Processor) identify() { p.ISA, p.DotProd = NEON, cpu.ARM64.HasASIMDDP }

func pause() {}
