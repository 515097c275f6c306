package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A tokeniser is GPT-2's byte-pair encoding. Its strings are plain bytes.
type tokeniser struct {
	ids   map[string]int64
	texts map[int64]string
	ranks map[[2]string]int // the lowest merges first
}

func readTokeniser(folder string) (*tokeniser, error) {
	var spelled map[string]int64
	if err := readJSON(filepath.Join(folder, vocabularyFile), &spelled); err != nil {
		return nil, err
	}
	merges, err := os.ReadFile(filepath.Join(folder, mergesFile))
	if err != nil {
		return nil, err
	}
	t := &tokeniser{map[string]int64{}, map[int64]string{}, map[[2]string]int{}}
	for spelling, id := range spelled {
		text := unspell(spelling)
		t.ids[text], t.texts[id] = id, text
	}
	for rank, line := range strings.Split(string(merges), "\n") {
		if pair := strings.Fields(line); len(pair) == 2 && pair[0] != "#version:" {
			t.ranks[[2]string{unspell(pair[0]), unspell(pair[1])}] = rank
		}
	}
	return t, nil
}

// invisible lists the bytes that the files spell as U+0100 and up. The others stand for themselves.
var invisible = func() (list []byte) {
	for b := range 256 {
		if b == ' ' || !unicode.IsPrint(rune(b)) {
			list = append(list, byte(b))
		}
	}
	return list
}()

func unspell(spelling string) string {
	var text []byte
	for _, r := range spelling {
		if i := int(r) - 256; i >= 0 && i < len(invisible) {
			r = rune(invisible[i])
		}
		text = append(text, byte(r))
	}
	return string(text)
}

const space = `\t-\r\x{85}\pZ`

var firstWord = regexp.MustCompile(`^(?:'(?:[stmd]|re|ve|ll)| ?\pL+| ?\pN+| ?[^\pL\pN` + space + `]+|([` + space + `]+))`)

func (t *tokeniser) encode(text string) (ids []int64, err error) {
	for text != "" {
		match := firstWord.FindStringSubmatch(text)
		word := match[0]
		// The last of several spaces goes with the next word.
		if _, last := utf8.DecodeLastRuneInString(word); match[1] != "" && last < len(word) && len(word) < len(text) {
			word = word[:len(word)-last]
		}
		text = text[len(word):]
		for _, piece := range t.merge(word) {
			id, ok := t.ids[piece]
			if !ok {
				return nil, fmt.Errorf("%s lacks %q", vocabularyFile, piece)
			}
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func (t *tokeniser) merge(word string) []string {
	pieces := make([]string, len(word))
	for i := range pieces {
		pieces[i] = word[i : i+1]
	}
	for {
		at, lowest := -1, 0
		for i := range len(pieces) - 1 {
			if rank, ok := t.ranks[[2]string(pieces[i:])]; ok && (at < 0 || rank < lowest) {
				at, lowest = i, rank
			}
		}
		if at < 0 {
			return pieces
		}
		pieces = slices.Replace(pieces, at, at+2, pieces[at]+pieces[at+1])
	}
}
