//go:build !amd64 && !arm64

package host

func (p *Processor) identify() {}

func pause() {}
