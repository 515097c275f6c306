package main

import (
	"math"
	"math/rand/v2"
	"slices"
)

// candidates is how many of the likeliest tokens have a chance.
const candidates = 40

// sample draws a token by the softmax of logits / temperature: the largest after
// adding Gumbel noise has that distribution.
func sample(random *rand.Rand, logits []float32, temperature float64) int64 {
	best := make([]int, 0, candidates+1) // likeliest first
	for id, logit := range logits {
		at := len(best)
		for at > 0 && logits[best[at-1]] < logit {
			at--
		}
		if at < candidates {
			best = slices.Insert(best, at, id)
			best = best[:min(len(best), candidates)]
		}
	}
	choice, highest := best[0], math.Inf(-1)
	for _, id := range best {
		if score := float64(logits[id]) - temperature*math.Log(random.ExpFloat64()); score > highest {
			choice, highest = id, score
		}
	}
	return int64(choice)
}
