package main

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// BERT's marks for a passage's ends, and for a word that it cannot spell.
const (
	first   = "[CLS]"
	last    = "[SEP]"
	unknown = "[UNK]"
)

// maxWord is the length, in characters, beyond which a word is unknown.
const maxWord = 100

// A vocabulary maps the pieces of words to ids. A piece that continues a word starts with "##".
type vocabulary map[string]int64

func readVocabulary(path string) (vocabulary, error) {
	pieces, err := readLines(path)
	if err != nil {
		return nil, err
	}
	v := vocabulary{}
	for id, piece := range pieces {
		v[piece] = int64(id)
	}
	for _, mark := range []string{first, last, unknown} {
		if _, ok := v[mark]; !ok {
			return nil, fmt.Errorf("%s lacks %s: want BERT's vocabulary, one piece on each line", path, mark)
		}
	}
	return v, nil
}

// tokenise is uncased BERT's WordPiece. A mark such as [SEP] in the text is only text.
func (v vocabulary) tokenise(text string) []int64 {
	var ids []int64
	for word := range strings.FieldsSeq(normalise(text)) {
		ids = append(ids, v.spell(word)...)
	}
	return ids
}

// spell covers a word with pieces, each the longest that fits.
func (v vocabulary) spell(word string) []int64 {
	if utf8.RuneCountInString(word) > maxWord {
		return []int64{v[unknown]}
	}
	var ids []int64
	for prefix := ""; word != ""; prefix = "##" {
		id, size := v.longestPiece(prefix, word)
		if size == 0 {
			return []int64{v[unknown]}
		}
		ids, word = append(ids, id), word[size:]
	}
	return ids
}

func (v vocabulary) longestPiece(prefix, word string) (id int64, size int) {
	for size := len(word); size > 0; size-- {
		if id, ok := v[prefix+word[:size]]; ok {
			return id, size
		}
	}
	return 0, 0
}

// normalise lowers the case, drops accents and invisible characters, and puts
// spaces around each character that is a word by itself.
func normalise(text string) string {
	var b strings.Builder
	for _, r := range norm.NFD.String(text) {
		switch {
		case r == '\t' || r == '\n' || r == '\r':
			b.WriteByte(' ')
		case r == utf8.RuneError || unicode.In(r, unicode.Mn, unicode.Cc, unicode.Cf, unicode.Co):
		case unicode.In(r, unicode.P, ideographs) || r < utf8.RuneSelf && unicode.IsSymbol(r):
			b.WriteString(" " + string(r) + " ")
		default:
			b.WriteRune(unicode.ToLower(r))
		}
	}
	return b.String()
}

// ideographs are the blocks of Chinese characters that BERT knows.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x3400, Hi: 0x4DBF, Stride: 1},
		{Lo: 0x4E00, Hi: 0x9FFF, Stride: 1},
		{Lo: 0xF900, Hi: 0xFAFF, Stride: 1},
	},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1},
		{Lo: 0x2A700, Hi: 0x2CEAF, Stride: 1},
		{Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}
