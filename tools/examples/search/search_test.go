package main

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/shale-go/shale/hipgo"
)

// A reference is a text with Hugging Face's tokens for it, and PyTorch's score
// for its first passage against the query, on the tiny BERT in testdata.
// bench/fixtures.py writes both.
type reference struct {
	Text  string
	IDs   []int64
	Score float64
}

const query = "the cat"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func references(t *testing.T) []reference {
	data, err := os.ReadFile("testdata/cases.json")
	check(t, err)
	var cases []reference
	check(t, json.Unmarshal(data, &cases))
	return cases
}

func tinyEncoder(t *testing.T) *encoder {
	enc, err := newEncoder("testdata", hipgo.Host())
	check(t, err)
	t.Cleanup(func() { check(t, enc.program.Close()) })
	return enc
}

func searchText(t *testing.T, query, text string) (string, error) {
	path := filepath.Join(t.TempDir(), "lines.txt")
	check(t, os.WriteFile(path, []byte(text), 0o644))
	var out strings.Builder
	err := search(t.Context(), &out, options{model: "testdata", device: "cpu", top: 2}, query, path)
	return out.String(), err
}

func TestTokensAreHuggingFaces(t *testing.T) {
	words, err := readVocabulary("testdata/vocab.txt")
	check(t, err)
	for _, c := range references(t) {
		if got := words.tokenise(c.Text); !slices.Equal(got, c.IDs) {
			t.Errorf("%q:\n got %v\nwant %v", c.Text, got, c.IDs)
		}
	}
}

func TestScoresInPaddedBatchesArePyTorchs(t *testing.T) {
	cases := slices.DeleteFunc(references(t), func(c reference) bool {
		return len(c.IDs) == 0 || len(c.IDs) > maxPassage
	})
	cases = slices.Repeat(cases, 20) // enough for several batches
	var lines []string
	for _, c := range cases {
		lines = append(lines, c.Text)
	}
	matches, err := rank(t.Context(), tinyEncoder(t), query, lines)
	check(t, err)
	if len(matches) != len(lines) {
		t.Fatalf("%d lines gave %d matches", len(lines), len(matches))
	}
	for _, m := range matches {
		if want := cases[m.line].Score; !(math.Abs(float64(m.score)-want) < 1e-5) {
			t.Errorf("%q scores %v, want %v", lines[m.line], m.score, want)
		}
	}
}

func TestTheEndOfALongLineCounts(t *testing.T) {
	line := strings.Repeat("mat ", 3*maxPassage) + query
	matches, err := rank(t.Context(), tinyEncoder(t), query, []string{line})
	check(t, err)
	if len(matches) != 1 || !(matches[0].score > 0.99999) {
		t.Errorf("got %v, want one match that scores 1", matches)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const text = "東京tower と 한국어 がぎ\n\n  \nThe Cat\ncat☃ snow ☃"
	const want = "1.000  4: The Cat\n0.955  1: 東京tower と 한국어 がぎ\n"
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	check(t, err)
	for name, saved := range map[string]string{
		"plain": text, "BOM": "\ufeff" + text, "CRLF": windows, "UTF-16": utf16,
		"CR": strings.ReplaceAll(text, "\n", "\r"),
	} {
		if got, err := searchText(t, query, saved); got != want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ query, text, want string }{
		{query, "caf\xe9 au lait", "save the file as UTF-8"},
		{query, "\n \n", "holds no text"},
		{" ", "mat", "the query has 0 tokens"},
		{strings.Repeat("cat ", 255), "mat", "the query has 255 tokens"},
	} {
		if _, err := searchText(t, c.query, c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
