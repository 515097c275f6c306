package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
)

// bench/fixtures.py writes the tiny ResNet in testdata, and PyTorch's answer.
func TestLabelsArePyTorchs(t *testing.T) {
	var want map[string]float64
	text, err := os.ReadFile("testdata/percent.json")
	if err != nil || json.Unmarshal(text, &want) != nil {
		t.Fatalf("the reference is %q, %v", text, err)
	}
	var out strings.Builder
	if err := classify(t.Context(), &out, options{model: "testdata", device: "cpu", top: 5}, "testdata/a.jpg"); err != nil {
		t.Fatal(err)
	}
	printed, previous := strings.NewReader(out.String()), 100.0
	for range want {
		var percent float64
		var label string
		_, err := fmt.Fscanf(printed, "%f%% %s\n", &percent, &label)
		// One decimal is printed, and JPEG decoders round differently.
		if err != nil || percent > previous || math.Abs(percent-want[label]) > 0.2 {
			t.Fatalf("got %q, %v; want %v, likeliest first", &out, err, want)
		}
		previous = percent
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ export, image, want string }{
		{"", "testdata/percent.json", "unknown format"},
		{"../search/testdata/onnx/model.onnx", "testdata/a.jpg", "one input and one output"},
		{"../../demo/digits.onnx", "testdata/a.jpg", "[1 3 224 224]"},
	} {
		err := classify(t.Context(), new(strings.Builder), options{model: "testdata", onnx: c.export, device: "cpu", top: 1}, c.image)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
