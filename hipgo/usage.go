package hipgo

// Usage is an account of a device's memory, in bytes. On a GPU it covers all
// the Devices opened on that card.
type Usage struct {
	// InUse is what Buffers hold, with those closed ones that work or a Graph still needs.
	InUse int
	// Peak is the most that InUse has been, on a GPU.
	Peak int
	// Cached is what a GPU's pool keeps for reuse.
	Cached int
	// Pinned is a GPU's pinned host memory, in use or cached.
	Pinned int
	// Available is what a GPU's driver has left for all processes.
	Available int
}

// Usage returns the present account of d's memory.
func (d *Device) Usage() (Usage, error) {
	g := d.gpu
	if g == nil {
		return Usage{InUse: int(d.hostInUse.Load())}, nil
	}
	g.reclaim(false)
	available, _, err := g.MemoryInfo()
	g.memory.mu.Lock()
	defer g.memory.mu.Unlock()
	g.pinned.mu.Lock()
	defer g.pinned.mu.Unlock()
	return Usage{
		InUse: g.memory.inUse, Peak: g.memory.peak, Cached: g.memory.cached,
		Pinned: g.pinned.inUse + g.pinned.cached, Available: available,
	}, driverError("reading memory usage", err)
}

// Trim waits for the work that closed Buffers are held for, and gives a GPU's
// cached memory back to the driver. Running out of memory does so by itself.
func (d *Device) Trim() {
	if g := d.gpu; g != nil {
		g.reclaim(true)
		g.unlessCapturing(g.memory.trim)
		g.unlessCapturing(g.pinned.trim)
	}
}
