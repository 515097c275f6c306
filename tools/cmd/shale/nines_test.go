package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tensile/tunedb"
)

// A searcher is a library's way to convolve, and to find the best way to.
type searcher struct {
	convolve func(y, x, w tensor.Tensor, store tensile.Option) error
	search   func(y, x, w tensor.Tensor, store tensile.Option) (measured bool, err error)
}

var searchers = map[string]searcher{
	"tensile": {convolveInTensile, searchInTensile},
	"dnn":     {convolveInDNN, searchInDNN},
}

// nines is a user's program with the user's database attached. It convolves 4×4 ones
// with 3×3 ones before and after a search, in the library that its argument names.
func nines() {
	s, store := searchers[os.Args[1]], tensile.WithStore(tunedb.Open(""))
	x := tensor.From(slices.Repeat([]float32{1}, 16), 1, 1, 4, 4)
	w := tensor.From(slices.Repeat([]float32{1}, 9), 1, 1, 3, 3)
	before, after := make([]float32, 4), make([]float32, 4)
	if err := s.convolve(tensor.From(before, 1, 1, 2, 2), x, w, store); err != nil {
		log.Fatal(err)
	}
	y := tensor.From(after, 1, 1, 2, 2)
	measured, err := s.search(y, x, w, store)
	if err == nil {
		err = s.convolve(y, x, w, store)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(before, after, "measured:", measured)
}

func contraction(y, x, w tensor.Tensor) problem.Contraction {
	return problem.Contraction{
		C: y.Layout.Permute(0, 2, 3, 1), A: x.Layout.Permute(0, 2, 3, 1), B: w.Layout.Reshape(9, 1),
		Patches: []problem.Slide{{Taps: 3}, {Taps: 3}},
	}
}

func convolveInTensile(y, x, w tensor.Tensor, store tensile.Option) error {
	k, err := tensile.Plan(nil, contraction(y, x, w), store)
	if err != nil {
		return err
	}
	return k.Run(nil, tensile.Memory(y.Span()), tensile.Memory(x.Span()), tensile.Memory(w.Span()))
}

func searchInTensile(y, x, w tensor.Tensor, store tensile.Option) (bool, error) {
	tuning, err := tensile.Tune(context.Background(), nil, contraction(y, x, w), tensile.TuneConfig{Rounds: 1}, store)
	return len(tuning.Trials) > 0, err
}

func convolveInDNN(y, x, w tensor.Tensor, store tensile.Option) error {
	conv, err := dnn.NewConv(nil, dnn.ConvDesc{X: x.Layout, W: w.Layout, Y: y.Layout}, store)
	if err != nil {
		return err
	}
	return conv.Forward(nil, dnn.ConvArgs{X: x, W: w, Y: y})
}

// searchInDNN tells that find measured by its storing a result.
func searchInDNN(y, x, w tensor.Tensor, store tensile.Option) (bool, error) {
	before := tensile.Combine(store)
	_, err := dnn.NewConv(nil, dnn.ConvDesc{X: x.Layout, W: w.Layout, Y: y.Layout, Find: dnn.FindHybrid}, store)
	return tensile.Combine(store) != before, err
}
