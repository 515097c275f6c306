package main

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
)

// A reference is a text with Hugging Face's tokens for it, and those that PyTorch
// finds likeliest after it, on the tiny GPT-2 in testdata. bench/fixtures.py writes both.
type reference struct {
	Text      string
	IDs, Next []int64
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func references(t *testing.T) (cases []reference, words *tokeniser) {
	check(t, readJSON("testdata/cases.json", &cases))
	words, err := readTokeniser("testdata")
	check(t, err)
	return cases, words
}

func TestTokensAreHuggingFaces(t *testing.T) {
	cases, words := references(t)
	for _, c := range cases {
		if got, err := words.encode(c.Text); !slices.Equal(got, c.IDs) {
			t.Errorf("%q:\n got %v, %v\nwant %v", c.Text, got, err, c.IDs)
		}
	}
}

func wantPyTorchs(t *testing.T, dev *hipgo.Device, export string, c reference, words *tokeniser) {
	want := c.Text
	for _, id := range c.Next {
		want += words.texts[id]
	}
	var got strings.Builder
	g, err := load(t.Context(), options{model: "testdata", onnx: export, tokens: len(c.Next)})
	check(t, err)
	check(t, g.write(t.Context(), &got, dev, c.Text))
	if got.String() != want+"\n" {
		t.Errorf("got %q, want %q", &got, want+"\n")
	}
}

func TestTextIsPyTorchs(t *testing.T) {
	cases, words := references(t)
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		if testing.Short() && dev.Target().Features.Has(hipgo.Simulated) {
			t.Skip("it compiles many kernels")
		}
		for _, c := range cases {
			wantPyTorchs(t, dev, "", c, words)
		}
	})
}

func TestASavedProgramNeedsNoWeights(t *testing.T) {
	c, err := readConfig("testdata")
	check(t, err)
	model, err := loadModel("testdata", "", c)
	check(t, err)
	path := filepath.Join(t.TempDir(), "gpt2.shale")
	_, err = graph.Save(t.Context(), path, model, graph.SaveConfig{Target: hipgo.Host().Target()})
	check(t, err)
	cases, words := references(t)
	wantPyTorchs(t, hipgo.Host(), path, cases[0], words)
}

func TestSamplesFollowTheSoftmax(t *testing.T) {
	const draws = 10000
	random, ones := rand.New(rand.NewPCG(1, 1)), int64(0)
	for range draws {
		ones += sample(random, []float32{0, 2}, 2)
	}
	if got, want := float64(ones)/draws, 1/(1+math.Exp(-1)); math.Abs(got-want) > 0.02 {
		t.Errorf("the likelier token came %v of the time, want %v", got, want)
	}
}

func TestRefusals(t *testing.T) {
	cut := t.TempDir()
	check(t, os.CopyFS(cut, os.DirFS("testdata")))
	check(t, os.Truncate(filepath.Join(cut, weightsFile), 8000))
	for want, o := range map[string]options{
		"the model takes 96 in all": {model: "testdata", device: "cpu", tokens: 96},
		"damaged or cut short":      {model: cut, device: "cpu", tokens: 1},
	} {
		if err := generate(t.Context(), new(strings.Builder), o, "a"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
