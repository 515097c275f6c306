package promises

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"testing"
)

func TestOnlyIncompatibleChangesLoseALine(t *testing.T) {
	lines := func(source string) []string {
		files := token.NewFileSet()
		file := must(parser.ParseFile(files, "p.go", "package p; "+source, 0))
		return describe(must(new(types.Config).Check("p", files, []*ast.File{file}, nil)))
	}
	for _, c := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F(a int) {}", "func F(b int) {}; func G() {}", false},
		{"func F(int) {}", "func F(int64) {}", true},
		{"func F(...int) {}", "func F([]int) {}", true},
		{"func F[T any](T) {}", "func F[T comparable](T) {}", true},
		{"const (A = iota; B)", "const (A = iota; C; B)", true},
		{"type S struct{ A, b int }", "type S struct{ A, C int }", false},
		{"type S struct{ A int }", "type S struct{ A int; b []int }", true},
		{"type S int; func (S) M() {}", "type S int; func (*S) M() {}", true},
		{"type I interface{ M() }", "type I interface{ M(); N() }", true},
		{"type I interface{ m() }", "type I interface{ n(); N() }", false},
		{"type O func(*a); type a int", "type O func(*b); type b int", false},
		{"type A = a; type a int; func (a) M() {}", "type A = a; type a int", true},
	} {
		if lost := missing(lines(c.before), lines(c.after)); len(lost) > 0 != c.breaks {
			t.Errorf("from %q to %q, it loses %q", c.before, c.after, lost)
		}
	}
}
