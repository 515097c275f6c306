package host

import (
	"math"

	"github.com/shale-go/shale/tensile/tensor"
)

// Determinant gives one for each square float64 matrix in the last two axes.
func Determinant(pace Pace, in, out []tensor.Tensor) error {
	n, data, results := in[0].Dim(-1), elements[float64](in[0]), elements[float64](out[0])
	scratch, rows := make([]float64, n*n), make([][]float64, n)
	for i := range results {
		pace(len(scratch))
		copy(scratch, data[i*n*n:])
		for r := range rows {
			rows[r] = scratch[r*n:][:n]
		}
		results[i] = eliminate(pace, rows)
	}
	return nil
}

// eliminate is Gaussian elimination with partial pivoting. It returns the signed product of the pivots.
func eliminate(pace Pace, rows [][]float64) float64 {
	product := 1.0
	for k := range rows {
		for r := k + 1; r < len(rows); r++ {
			if math.Abs(rows[r][k]) > math.Abs(rows[k][k]) {
				rows[k], rows[r], product = rows[r], rows[k], -product
			}
		}
		pivot := rows[k]
		if pivot[k] == 0 {
			return 0
		}
		product *= pivot[k]
		for _, row := range rows[k+1:] {
			pace(len(row))
			factor := row[k] / pivot[k]
			for j := k + 1; j < len(row); j++ {
				row[j] -= factor * pivot[j]
			}
		}
	}
	return product
}
