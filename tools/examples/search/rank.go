package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

const (
	// maxPassage is the length that MiniLM was tuned for, less [CLS] and [SEP].
	maxPassage = 256 - 2
	// batchTokens is about how many tokens one run of the model takes.
	batchTokens = 1024
)

type match struct {
	line  int
	score float32 // the cosine between the line and the query
}

// rank scores the lines that aren't blank, best first. A line that is too long
// for the model is cut into passages, and scores as its best one.
func rank(ctx context.Context, enc *encoder, query string, lines []string) ([]match, error) {
	tokens := enc.vocabulary.tokenise(query)
	if len(tokens) == 0 || len(tokens) > maxPassage {
		return nil, fmt.Errorf("the query has %d tokens: write one of 1 to %d", len(tokens), maxPassage)
	}
	target, err := enc.embed(ctx, [][]int64{tokens})
	if err != nil {
		return nil, err
	}

	type passage struct {
		line   int
		tokens []int64
	}
	var passages []passage
	for i, line := range lines {
		for tokens := range slices.Chunk(enc.vocabulary.tokenise(line), maxPassage) {
			passages = append(passages, passage{i, tokens})
		}
	}
	// Passages of like length share a batch, so that little of it is padding.
	slices.SortStableFunc(passages, func(a, b passage) int { return len(b.tokens) - len(a.tokens) })

	var matches []match
	for len(passages) > 0 {
		batch := make([][]int64, min(len(passages), batchTokens/len(passages[0].tokens)))
		for i := range batch {
			batch[i] = passages[i].tokens
		}
		vectors, err := enc.embed(ctx, batch)
		if err != nil {
			return nil, err
		}
		for i, vector := range vectors {
			matches = append(matches, match{passages[i].line, dot(vector, target[0])})
		}
		passages = passages[len(batch):]
	}
	return bestOfEachLine(matches), nil
}

func bestOfEachLine(matches []match) []match {
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.line, b.line))
	})
	seen := map[int]bool{}
	var best []match
	for _, m := range matches {
		if !seen[m.line] {
			seen[m.line] = true
			best = append(best, m)
		}
	}
	return best
}
