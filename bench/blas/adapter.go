package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"text/tabwriter"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/mat"

	"github.com/shale-go/shale/blas/gonumblas"
)

// programs are work for gonum's own packages. Each returns a number that depends on all of its result.
var programs = []struct {
	name  string
	sizes []int
	run   func(a *mat.Dense, s *mat.SymDense) float64
}{
	{"mat.Mul", []int{4, 30, 200, 1000}, func(a *mat.Dense, _ *mat.SymDense) float64 {
		var c mat.Dense
		c.Mul(a, a)
		return mat.Trace(&c)
	}},
	{"LU", []int{4, 30, 200, 1000}, func(a *mat.Dense, _ *mat.SymDense) float64 {
		var lu mat.LU
		lu.Factorize(a)
		size, _ := lu.LogDet()
		return size
	}},
	{"Cholesky", []int{4, 30, 200, 1000}, func(_ *mat.Dense, s *mat.SymDense) float64 {
		var c mat.Cholesky
		c.Factorize(s)
		return c.LogDet()
	}},
	{"QR", []int{30, 500}, func(a *mat.Dense, _ *mat.SymDense) float64 {
		var qr mat.QR
		qr.Factorize(a)
		return qr.Cond()
	}},
	{"SVD", []int{30, 500}, func(a *mat.Dense, _ *mat.SymDense) float64 {
		var svd mat.SVD
		svd.Factorize(a, mat.SVDNone)
		return svd.Cond()
	}},
	{"EigenSym", []int{30, 500}, func(_ *mat.Dense, s *mat.SymDense) float64 {
		var e mat.EigenSym
		e.Factorize(s, false)
		return e.Values(nil)[0]
	}},
}

// inputs returns a random matrix, and a positive definite one.
func inputs(n int) (*mat.Dense, *mat.SymDense) {
	r, a, s := rand.New(rand.NewPCG(3, 1)), mat.NewDense(n, n, nil), mat.NewSymDense(n, nil)
	a.Apply(func(_, _ int, _ float64) float64 { return r.Float64() - 0.5 }, a)
	for i := range n {
		for j := range i {
			s.SetSym(i, j, a.At(i, j))
		}
		s.SetSym(i, i, float64(n))
	}
	return a, s
}

// reportAdapter also gives the adapter's first run, which plans every shape that it meets.
func reportAdapter(unwanted func(name string) bool) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	defer w.Flush()
	header := "\nµs\tgonum\tadapter, first run\tadapter\tspeed-up\t\n"
	for _, p := range programs {
		for _, n := range p.sizes {
			name := fmt.Sprint(p.name, " ", n)
			if unwanted(name) {
				continue
			}
			a, s := inputs(n)
			var results, first [2]float64
			best := [2]float64{math.Inf(1), math.Inf(1)}
			for round := range *rounds {
				for i, implementation := range []blas.Float64{gonum.Implementation{}, gonumblas.Implementation{}} {
					blas64.Use(implementation)
					run := func(times int) {
						for range times {
							results[i] = p.run(a, s)
						}
					}
					once := timed(run, 1)
					if best[i] = min(best[i], fastest(run, once)); round == 0 {
						first[i] = once
					}
				}
			}
			if !(math.Abs(results[0]-results[1]) <= 1e-8*math.Abs(results[0])) {
				log.Fatalf("%s: the adapter is WRONG: %v, and gonum has %v", name, results[1], results[0])
			}
			fmt.Fprintf(w, "%s%s\t%.2f\t%.2f\t%.2f\t%.2f\t\n", header, name, best[0]*1e6, first[1]*1e6, best[1]*1e6, best[0]/best[1])
			header = ""
		}
	}
}
