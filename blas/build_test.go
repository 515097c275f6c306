package blas

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

func TestLinksNeitherCgoNorSQLiteNorGonum(t *testing.T) {
	goWithoutCgo := func(args ...string) string {
		cmd := exec.Command("go", append(args, "./testdata/alone")...)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", cmd, err, out)
		}
		return string(out)
	}
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip(err)
	}
	for path := range strings.FieldsSeq(goWithoutCgo("list", "-deps")) {
		if strings.Contains(path, "sql") || strings.Contains(path, "gonum") {
			t.Errorf("it links %s", path)
		}
	}
	if testing.Short() { // without cgo, everything is compiled anew
		return
	}
	want := fmt.Sprintf("5 <nil>\n{(devel) %s %s/%s}\n", runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if got := goWithoutCgo("run"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
