package tensile_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/shale-go/shale/hipgo"
)

const refuseVariable = "SHALE_TEST_REFUSE_CODE"

// refusal is why the kernel would not forbid new executable memory, in a process that asked it to.
var refusal = func() error {
	if os.Getenv(refuseVariable) == "" {
		return nil
	}
	return unix.Prctl(unix.PR_SET_MDWE, unix.PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0)
}()

// TestWithoutExecutableMemory runs the kernel tests again where generated code is refused.
// The Go twins then meet the tile shapes and packed layouts of the vector unit.
func TestWithoutExecutableMemory(t *testing.T) {
	arch := hipgo.Host().Target().Arch
	if _, err := unix.PrctlRetInt(unix.PR_GET_MDWE, 0, 0, 0, 0); err != nil || arch == "portable" {
		t.Skip("executable memory cannot be refused here, or is not used")
	}
	if os.Getenv(refuseVariable) != "" {
		must(t, refusal)
		return
	}
	t.Parallel()
	const tests = "^Test(WithoutExecutableMemory|Contraction|Patches|Window|Attention|Transform|Map|Reduce)$"
	child := exec.Command(os.Args[0], "-test.short", "-small", "-test.run", tests)
	child.Env = append(os.Environ(), refuseVariable+"=1", "SHALE_TEST_DEVICES="+arch, "SHALE_LOG=")
	out, err := child.CombinedOutput()
	if warnings := strings.Count(string(out), "generated code cannot run"); err != nil || warnings != 1 {
		t.Errorf("%v, with %d warnings where one is due:\n%s", err, warnings, out)
	}
}
