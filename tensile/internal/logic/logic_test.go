package logic

import (
	"errors"
	"maps"
	"math"
	"strings"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func solutions(t *testing.T, names ...string) []solution.Solution {
	t.Helper()
	var list []solution.Solution
	for _, name := range names {
		s, err := solution.Parse(name)
		if err != nil {
			t.Fatal(err)
		}
		list = append(list, s)
	}
	return list
}

// A newForm is a kind of problem that KeyOf has no case for.
type newForm struct{ nest.Signature }

// Stored entries depend on these texts: changing one calls for a new version.
func TestKeys(t *testing.T) {
	half := func(shape ...int) tensor.Layout { return tensor.Dense(tensor.Float16, shape...) }
	formOf := func(p problem.Contraction) nest.Form {
		f, err := nest.Of(p, func(tensor.Layout) (int, int) { return 64, 1 })
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	slides := []problem.Slide{{Taps: 3, Stride: 2, Pad: 1}, {Taps: 3, Stride: 2, Pad: 1}}
	operands := []nest.Operand{{DType: tensor.Int32, Extent: 8}, {DType: tensor.Int8, Extent: 50}, {DType: tensor.Int8, Source: problem.Scalar}}
	for want, f := range map[string]nest.Form{
		"contraction type=float16 packed: m=128 n=768 k=64": formOf(
			problem.Contraction{C: half(128, 768), A: half(128, 64), B: half(64, 768), PackedB: true}),
		"contraction type=float16 a-unaligned b-transposed b-unaligned: batch=3 m=8 n=16 k=5": formOf(
			problem.Contraction{C: half(3, 8, 16), A: half(3, 8, 5), B: half(3, 16, 5).Permute(0, 2, 1)}),
		"contraction type=float16 patches: m=16 n=32 k=72 taps=9 step=4": formOf(
			problem.Contraction{C: half(4, 4, 32), A: half(8, 8, 8), B: half(72, 32), Patches: slides}),
		"newform type=int8 out=int32 operands=2,50:": &newForm{nest.Signature{Operands: operands, Outputs: 1}},
	} {
		want = "v1 sm_90a units=132 " + want
		got := KeyOf(hipgo.Target{Vendor: hipgo.NVIDIA, Arch: "sm_90a", Units: 132}, f)
		if got.String() != want {
			t.Errorf("got  %v\nwant %s", got, want)
		}
		if parsed, ok := parseKey(want); !ok || parsed.Class != got.Class || parsed.Sizes.point() != got.Sizes.point() {
			t.Errorf("%q reads as %v, %v", want, parsed, ok)
		}
	}
}

func TestRankKeepsTheBestOfEachFamily(t *testing.T) {
	s := solutions(t, "a m=1", "a m=1 split=2", "b", "c")
	got := Rank([]Result{{s[3], math.Inf(1)}, {s[0], 3}, {s[2], 2.5}, {s[1], 2}}).String()
	if want := "a m=1 split=2 @2us; b @2.5us; c @+Infus"; got != want || ParseRanking(got).String() != want {
		t.Errorf("got %q, which reads as %q, want %q", got, ParseRanking(got), want)
	}
}

func TestWinner(t *testing.T) {
	candidates := solutions(t, "model", "other", "other split=2")
	for value, want := range map[string]string{
		"other split=2 @1us; model @2us": "other split=2",
		"model @1us; gone @2us":          "model",
		"gone @1us; model @2us":          "",
		"other split=3 @1us; model @2us": "",
		"other @1us":                     "", // the model's choice never raced
		"other @+Infus; model @+Infus":   "",
		"other new=1 @1us; model @2us":   "",
		"other @NaNus; model @2us":       "",
		"other; model":                   "",
		"":                               "",
	} {
		if got, ok := ParseRanking(value).Winner(candidates); ok != (want != "") || ok && got.String() != want {
			t.Errorf("%q gives %q, %v, want %q", value, got, ok, want)
		}
	}
}

func TestNearest(t *testing.T) {
	var table Table
	table.Put("class: m=16", "small split=8 @1us; model @2us")
	table.Put("class: m=256", "large @1us; model @2us")
	table.Put("class: m=4096", "large @1us; model @1.01us")
	table.Put("class: m=20 new=2", "large @1us; model @2us")
	table.Put("other: m=20", "large @1us; model @2us")
	candidates := solutions(t, "model", "small", "small split=6", "small split=24", "large")
	for m, want := range map[int]string{
		1:    "", // too far from any
		20:   "small split=6",
		100:  "large",
		4000: "", // the winner was no clear one
	} {
		got, _, ok := table.Nearest(Key{"class", Sizes{rows: m}}, candidates)
		if ok != (want != "") || ok && got.String() != want {
			t.Errorf("m=%d gives %q, %v, want %q", m, got, ok, want)
		}
	}
}

func TestFilesKeepEntriesThatAreNotUnderstood(t *testing.T) {
	var table, read Table
	table.Put("v1 class: m=16", "small @1us")
	table.Put("v9 \"odd\"\tkey", "two\nlines")
	var text strings.Builder
	if err := errors.Join(table.Write(&text), read.Read(strings.NewReader(text.String()))); err != nil {
		t.Fatal(err)
	}
	if !maps.Equal(read.values, table.values) {
		t.Errorf("read %q, want %q", read.values, table.values)
	}
	for _, bad := range []string{"", "hello\n", "shale logic\t2\n", "shale logic\t1\na key alone\n"} {
		if err := new(Table).Read(strings.NewReader(bad)); !errors.Is(err, ErrFormat) {
			t.Errorf("%q: got %v", bad, err)
		}
	}
}

func TestEmbeddedTablesAreUnderstood(t *testing.T) {
	if Embedded("gfx000") != nil {
		t.Error("an architecture that nobody measured has a table")
	}
	for arch, table := range embedded {
		if len(table().values) == 0 {
			t.Errorf("%s has no entries", arch)
		}
		for key, value := range table().values {
			if !strings.HasPrefix(key, version+" "+arch+" units=") {
				t.Errorf("%s: %q was not measured on such a device", arch, key)
			}
			if _, isTensiles := parseKey(key); isTensiles && (ParseRanking(value) == nil || strings.Contains(value, "Inf")) {
				t.Errorf("%s: %q has the bad ranking %q", arch, key, value)
			}
		}
	}
}

func TestAFileFromWindowsIsRead(t *testing.T) {
	var table Table
	err := table.Read(strings.NewReader("\ufeffshale logic\t1\r\nkey\tvalue\r\n"))
	if value, _ := table.Get("key"); err != nil || value != "value" {
		t.Errorf("got %q and %v", value, err)
	}
}
