package gonumblas_test

import (
	"fmt"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/shale-go/shale/blas/gonumblas"
)

func Example() {
	blas64.Use(gonumblas.Implementation{})

	const n = 300
	a := mat.NewDense(n, n, nil)
	a.Apply(func(i, j int, _ float64) float64 { return float64(min(i, j) + 1) }, a)
	fmt.Printf("%.6f\n", mat.Det(a))
	// Output: 1.000000
}
