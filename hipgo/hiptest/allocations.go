package hiptest

import "testing"

// Allocations returns how often a call of f allocates on Go's heap. The runtime counts
// for the whole process, where earlier tests' cleanups allocate too, so it takes the least of a few tries.
func Allocations(f func()) int {
	const tries, runs = 5, 3
	least := testing.AllocsPerRun(runs, f)
	for try := 1; try < tries && least > 0; try++ {
		least = min(least, testing.AllocsPerRun(runs, f))
	}
	return int(least)
}
