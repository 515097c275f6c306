package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/numbers"
)

// valuesShown is how many of an output's elements a summary prints.
const valuesShown = 10

// summariseValue summarises a tensor, or each in a sequence.
func summariseValue(w io.Writer, name string, v tensor.Value, top int, images []string) error {
	if t, ok := v.(tensor.Tensor); ok {
		return summarise(w, name, t, top, images)
	}
	fmt.Fprintf(w, "%s is %s\n", printable(name), kindOf(v))
	for i, t := range tensorsOf(v) {
		if err := summarise(w, fmt.Sprintf("%s[%d]", name, i), t, top, images); err != nil {
			return err
		}
	}
	return nil
}

// summarise prints an output's range and first values, or else the top classes
// of each row. Rows are named for the images, if there is one for each.
func summarise(w io.Writer, name string, t tensor.Tensor, top int, images []string) error {
	list, err := numbers.Of(t)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "%s %v\n", printable(name), t.Layout)
	switch {
	case t.Len() == 0:
	case top > 0:
		printClasses(w, list.Values, t.Shape(), top, images)
	default:
		printValues(w, list)
	}
	return nil
}

func printValues(w io.Writer, list numbers.List) {
	count := len(list.Values)
	fmt.Fprint(w, " ")
	for i := range min(count, valuesShown) {
		fmt.Fprint(w, " ", list.Text(i))
	}
	if count > valuesShown {
		var sum float64
		for _, x := range list.Values {
			sum += x
		}
		fmt.Fprintf(w, " ...\n  min %.6g, mean %.6g, max %.6g",
			slices.Min(list.Values), sum/float64(count), slices.Max(list.Values))
	}
	fmt.Fprintln(w)
}

// printClasses ranks along the last axis that is longer than 1, which is never the batch's.
func printClasses(w io.Writer, values []float64, shape []int, top int, images []string) {
	for len(shape) > 2 && shape[len(shape)-1] == 1 {
		shape = shape[:len(shape)-1]
	}
	if len(shape) < 2 {
		shape = []int{1, len(values)}
	}
	rows, width := shape[:len(shape)-1], shape[len(shape)-1]
	classes := make([]int, width)
	for i, row := range slices.Collect(slices.Chunk(values, width)) {
		label := fmt.Sprint(numbers.Index(i, rows))
		if len(images)*width == len(values) {
			label = printable(images[i])
		}
		for class := range classes {
			classes[class] = class
		}
		slices.SortStableFunc(classes, func(a, b int) int { return cmp.Compare(row[b], row[a]) })
		fmt.Fprintf(w, "  %s\t%s\n", label, join(classes[:min(top, width)], "\t", func(class int) string {
			return fmt.Sprintf("class %d (%#.4g)", class, row[class])
		}))
	}
}
