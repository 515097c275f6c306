package picture

import (
	"image"
	"image/color"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/disintegration/imaging"

	"github.com/shale-go/shale/tensile/tensor"
)

// row saves an image that is one pixel high.
func row(t *testing.T, pixels ...color.NRGBA) string {
	img := image.NewNRGBA(image.Rect(0, 0, len(pixels), 1))
	for x, pixel := range pixels {
		img.SetNRGBA(x, 0, pixel)
	}
	path := filepath.Join(t.TempDir(), "row.png")
	if err := imaging.Save(img, path); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLoad(t *testing.T) {
	dark, light := color.NRGBA{10, 20, 30, 255}, color.NRGBA{110, 120, 130, 255}
	two, wide, clearGlass := row(t, dark, light), row(t, dark, light, dark), row(t, color.NRGBA{})
	raw := Options{White: 255, Mean: []float64{0}, Std: []float64{1}}
	bgr := Options{White: 255, Mean: []float64{30, 0, 10}, Std: []float64{1, 2, 4}, BGR: true}
	unit := Options{White: 1, Mean: []float64{0.5}, Std: []float64{0.25}}
	for _, c := range []struct {
		name        string
		paths       []string
		shape, want []int
		options     Options
		values      []float32
	}{
		{"NCHW", []string{two}, []int{0, 3, 0, 0}, []int{1, 3, 1, 2}, raw, []float32{10, 110, 20, 120, 30, 130}},
		{"HWC", []string{two}, []int{0, 2, 3}, []int{1, 2, 3}, raw, []float32{10, 20, 30, 110, 120, 130}},
		{"BGR", []string{two}, []int{3, 1, 2}, []int{3, 1, 2}, bgr, []float32{0, 100, 10, 60, 0, 25}},
		{"grey", []string{two}, []int{1, 1, 2}, []int{1, 1, 2}, raw, []float32{18, 118}},
		{"transparent", []string{clearGlass}, []int{1, 1, 1}, []int{1, 1, 1}, unit, []float32{2}},
		{"cropped batch", []string{wide, clearGlass}, []int{0, 3, 1, 1}, []int{2, 3, 1, 1}, raw,
			[]float32{110, 120, 130, 255, 255, 255}},
	} {
		batch, err := Load(c.paths, tensor.Float32, c.shape, c.options)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		got, err := tensor.Data[float32](batch)
		near := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-6 }
		if err != nil || !slices.Equal(batch.Shape(), c.want) || !slices.EqualFunc(got, c.values, near) {
			t.Errorf("%s: got %v %v, %v; want %v %v", c.name, batch.Shape(), got, err, c.want, c.values)
		}
	}
}
