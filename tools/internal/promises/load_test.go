package promises

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const (
	checkout = "../../../"
	prefix   = "github.com/shale-go/shale/"
)

var libraries = []string{"hipgo", "tensile", "blas", "dnn", "graph"}

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	if testing.Short() {
		t.Skip("it runs the go command")
	}
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Stderr = os.Stderr
	return strings.Split(strings.TrimSpace(string(must(cmd.Output()))), "\n")
}

// public returns the paths of the packages that the libraries' users can import.
func public(t *testing.T, libraries ...string) []string {
	var patterns []string
	for _, library := range libraries {
		patterns = append(patterns, prefix+library+"/...")
	}
	return slices.DeleteFunc(goList(t, patterns...), func(path string) bool { return strings.Contains(path, "/internal/") })
}

// compiled returns an importer of those packages, as the compiler sees them.
func compiled(t *testing.T, paths []string) types.Importer {
	files := map[string]string{}
	for _, line := range goList(t, append([]string{"-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...) {
		path, file, _ := strings.Cut(line, " ")
		files[path] = file
	}
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
}
