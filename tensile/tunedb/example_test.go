package tunedb_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tensile/tunedb"
)

// One process tunes a product, and later ones plan it by what that found.
func Example() {
	dir, err := os.MkdirTemp("", "tunedb")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "tuning.db") // or "", for the user's own
	square := tensor.Dense(tensor.Float32, 64, 64)
	product := problem.Contraction{C: square, A: square, B: square}

	tuning, err := tensile.Tune(context.Background(), nil, product, tensile.TuneConfig{}, tensile.WithStore(tunedb.Open(path)))
	if err != nil {
		log.Fatal(err)
	}

	choice, err := tensile.Explain(hipgo.Host().Target(), product, tensile.WithStore(tunedb.Open(path)))
	fmt.Println(choice.Solution == tuning.Best, choice.Reason, err)
	// Output: true the store's entry <nil>
}
