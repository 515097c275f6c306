package host

import "github.com/shale-go/shale/tensile/tensor"

// NGrams counts runs of tokens. Its zero value has none to count.
type NGrams struct {
	// Skips is the most tokens that may lie between two of a run. The gaps in one run are equal.
	Skips int

	// A trie whose root is node 0.
	children map[branch]int
	columns  map[int]int
}

type branch struct {
	node  int
	token int64
}

// Add has a run counted in a column of the result.
func (g *NGrams) Add(tokens []int64, column int) {
	if g.children == nil {
		g.children, g.columns = map[branch]int{}, map[int]int{}
	}
	node := 0
	for _, token := range tokens {
		next := branch{node, token}
		if g.children[next] == 0 {
			g.children[next] = len(g.children) + 1
		}
		node = g.children[next]
	}
	g.columns[node] = column
}

// Count gives a row of float32 counts for each row of an int64 matrix.
func (g *NGrams) Count(pace Pace, in, out []tensor.Tensor) error {
	length, width := in[0].Dim(1), out[0].Dim(1)
	for row := range in[0].Dim(0) {
		tokens, counts := elements[int64](in[0])[row*length:][:length], elements[float32](out[0])[row*width:][:width]
		clear(counts)
		for skip := range min(g.Skips+1, length) {
			for start := range tokens {
				pace(1)
				g.follow(tokens[start:], skip, counts)
			}
		}
	}
	return nil
}

func (g *NGrams) follow(tokens []int64, skip int, counts []float32) {
	for i, node := 0, 0; i < len(tokens); i += skip + 1 {
		if node = g.children[branch{node, tokens[i]}]; node == 0 {
			return
		}
		if column, ok := g.columns[node]; ok && (i > 0 || skip == 0) { // a run of one has no gaps to vary
			counts[column]++
		}
	}
}
