// Alone is a program that imports only blas.
package main

import (
	"fmt"

	"github.com/shale-go/shale/blas"
)

func main() {
	x := blas.Vec([]float64{3, 4}, 2, 1)
	fmt.Println(blas.Nrm2(nil, x))
	fmt.Println(blas.BuildInfo())
}
