//go:build !amd64

package host

func (p *Processor) identify() {}

func pause() {}
