package promises

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func pages() []string {
	return append(must(filepath.Glob(checkout+"docs/*.md")), checkout+"README.md", checkout+"bench/README.md")
}

func read(file string) string { return string(must(os.ReadFile(file))) }

// given declares what a snippet may use without declaring it.
const given = `var (
	ctx     context.Context
	dev     *hipgo.Device
	h       *tensile.Handle
	p       problem.Problem
	desc    dnn.ConvDesc
	args    dnn.ConvArgs
	model   *graph.Model
	program *graph.Program
	in, out graph.Values
	samples []graph.Values
	buffers [2]*hipgo.Buffer
	values  []float32
	a, c    tensor.Layout

	ids, mask, types []int64
	step, heads, length, size int
	x, w, y, dx, dw, dy, bias, scale, levels, scales tensor.Tensor
)`

var snippet = regexp.MustCompile("(?ms)^```go\n(.*?)^```")

// TestSnippetsCompile takes each as a function's body, which need not use all that it declares.
func TestSnippetsCompile(t *testing.T) {
	paths := append(public(t, libraries...), "context", "errors", "fmt", "gonum.org/v1/gonum/blas/blas64")
	head := "package p\nimport (\"" + strings.Join(paths, `"; "`) + "\")\n" + given
	config := types.Config{Importer: compiled(t, paths), Error: func(err error) {
		if e, _ := errors.AsType[types.Error](err); !strings.Contains(e.Msg, "and not used") {
			t.Error(err)
		}
	}}
	for _, page := range pages() {
		text := read(page)
		for _, at := range snippet.FindAllStringSubmatchIndex(text, -1) {
			source := fmt.Sprintf("%s\nfunc _() {\n//line %s:%d\n%s}", head, page, 1+strings.Count(text[:at[2]], "\n"), text[at[2]:at[3]])
			files := token.NewFileSet()
			_, _ = config.Check("p", files, []*ast.File{must(parser.ParseFile(files, "", source, 0))}, nil)
		}
	}
}

var qualified = regexp.MustCompile("`\\*?([a-z]+)\\.([A-Z]\\w*)(?:\\.(\\w+))?")

// TestNamesExist looks up each name such as `dnn.Conv.Forward` in the text.
func TestNamesExist(t *testing.T) {
	paths := public(t, libraries...)
	importer, packages := compiled(t, paths), map[string]*types.Package{}
	for _, p := range paths {
		packages[path.Base(p)] = must(importer.Import(p))
	}
	for _, page := range pages() {
		for _, name := range qualified.FindAllStringSubmatch(read(page), -1) {
			pkg := packages[name[1]]
			if pkg == nil {
				continue
			}
			object := pkg.Scope().Lookup(name[2])
			if object != nil && name[3] != "" {
				object, _, _ = types.LookupFieldOrMethod(object.Type(), true, pkg, name[3])
			}
			if object == nil {
				t.Errorf("%s: there is no %s`", page, name[0])
			}
		}
	}
}

var (
	link        = regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	if testing.Short() {
		t.Skip("CI runs it with the other checks of the docs")
	}
	for _, page := range pages() {
		if name := strings.TrimPrefix(page, checkout); name != "README.md" && !strings.Contains(read(checkout+"README.md"), "("+name) {
			t.Errorf("the README has no link to %s", name)
		}
		for _, to := range link.FindAllStringSubmatch(read(page), -1) {
			file := page
			if to[1] != "" {
				file = filepath.Join(filepath.Dir(page), to[1])
			}
			if _, err := os.Stat(file); err != nil || to[2] != "" && !hasAnchor(read(file), to[2]) {
				t.Errorf("%s: nothing is at %s", page, to[0][1:])
			}
		}
	}
}

func hasAnchor(text, anchor string) bool {
	for _, title := range heading.FindAllStringSubmatch(text, -1) {
		if strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}
