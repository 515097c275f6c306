package main

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"encoding/csv"
	"math"
	"math/rand/v2"
	"strconv"
)

// digitsFile has a line for each digit: 64 levels of ink from 0 to 16, and the label. It is
// scikit-learn's copy of part of "Optical Recognition of Handwritten Digits", by E. Alpaydin
// and C. Kaynak (1998), in the UCI Machine Learning Repository, under CC BY 4.0.
//
//go:embed digits.csv.gz
var digitsFile []byte

const side, classes = 8, 10

type digit struct {
	ink   [side * side]float32 // from 0 to 1
	label int
}

func loadDigits() ([]digit, error) {
	text, err := gzip.NewReader(bytes.NewReader(digitsFile))
	if err != nil {
		return nil, err
	}
	records, err := csv.NewReader(text).ReadAll()
	if err != nil {
		return nil, err
	}
	digits := make([]digit, len(records))
	for i, record := range records {
		for j, field := range record {
			value, err := strconv.Atoi(field)
			if err != nil {
				return nil, err
			}
			if j < side*side {
				digits[i].ink[j] = float32(value) / 16
			} else {
				digits[i].label = value
			}
		}
	}
	return digits, nil
}

// distorted returns d a little slanted, stretched and moved, as another hand might write it.
func (d digit) distorted(random *rand.Rand) digit {
	const middle = (side - 1) / 2.0
	jitter := func(most float64) float64 { return most * (2*random.Float64() - 1) }
	xx, xy, yx, yy, right, down := 1+jitter(0.2), jitter(0.3), jitter(0.2), 1+jitter(0.15), jitter(0.8), jitter(0.7)
	moved := digit{label: d.label}
	for i := range moved.ink {
		x, y := float64(i%side)-middle, float64(i/side)-middle
		moved.ink[i] = d.inkAt(middle+xx*x+xy*y+right, middle+yx*x+yy*y+down)
	}
	return moved
}

// inkAt blends the four pixels around a point.
func (d *digit) inkAt(x, y float64) (ink float32) {
	left, top := int(math.Floor(x)), int(math.Floor(y))
	for row := max(top, 0); row < min(top+2, side); row++ {
		for column := max(left, 0); column < min(left+2, side); column++ {
			weight := (1 - math.Abs(x-float64(column))) * (1 - math.Abs(y-float64(row)))
			ink += float32(weight) * d.ink[row*side+column]
		}
	}
	return ink
}
