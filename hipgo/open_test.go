package hipgo_test

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/hipgo/internal/driver"
)

func TestOpenCPU(t *testing.T) {
	t.Setenv("SHALE_MAX_ISA", "portable")
	dev := must(hipgo.Open("cpu", hipgo.WithThreads(3), hipgo.WithMaxISA("avx2")))
	if got := dev.Target(); got.Arch != "portable" || got.Units != 3 || got.Features != 0 || got.IsGPU() || got.L1 < 8<<10 || got.L2 < got.L1 {
		t.Errorf("got %+v", got)
	}
	if got := must(hipgo.Open("cpu")).Target().Units; got != runtime.GOMAXPROCS(0) {
		t.Errorf("%d threads by default", got)
	}
	check(t, dev.Close())
	_, err := dev.Alloc(1)
	wantError(t, err, hipgo.ErrClosed)
}

func TestHostCannotBeClosed(t *testing.T) {
	check(t, hipgo.Host().Close())
	check(t, hipgo.Host().Check(hipgo.Span{}))
}

func TestOpenRefusesBadInput(t *testing.T) {
	for _, name := range []string{"", "tpu", "gpu:", "gpu:-1", "gpu:x"} {
		_, err := hipgo.Open(name)
		wantError(t, err, hipgo.ErrInvalid, "gpu:N")
	}
	_, err := hipgo.Open("cpu", hipgo.WithThreads(-1))
	wantError(t, err, hipgo.ErrInvalid, "threads")
	t.Setenv("SHALE_MAX_ISA", "sse")
	_, err = hipgo.Open("cpu")
	wantError(t, err, hipgo.ErrInvalid, "SHALE_MAX_ISA", "sse")
}

func TestWithoutAUsableGPU(t *testing.T) {
	library := filepath.Join(t.TempDir(), "absent.so")
	t.Setenv("SHALE_HIP_LIBRARY", library)
	missing := "CGO_ENABLED"
	if driver.Available {
		missing = library
	}
	_, err := hipgo.Open("gpu")
	wantError(t, err, hipgo.ErrNoGPU, missing)

	if hipgo.Logger() != slog.Default() {
		t.Skip("SHALE_LOG is set")
	}
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	for range 2 {
		if dev := must(hipgo.Open("auto")); dev.Target().IsGPU() {
			t.Errorf("auto gave %v", dev)
		}
	}
	if text := log.String(); strings.Count(text, "level=WARN") != 1 || !strings.Contains(text, missing) {
		t.Errorf("the log is %q", text)
	}
}

func TestEnvironmentSelectsTheSimulator(t *testing.T) {
	t.Setenv("SHALE_HIP_LIBRARY", hiptest.SimulatorLibrary(t))
	list := must(hipgo.Devices())
	if got := must(hipgo.Open("auto")).Properties(); got != list[1] || got.Target.Arch != "gfx942" || got.Target.WarpSize != 64 {
		t.Errorf("auto gave %+v of %+v", got, list)
	}
	if got := must(hipgo.Open("gpu:1")).Target(); got.Vendor != hipgo.AMD || got.WarpSize != 32 || !got.Features.Has(hipgo.Simulated) {
		t.Errorf("gpu:1 is %+v", got)
	}
	_, err := hipgo.Open("gpu:9")
	wantError(t, err, hipgo.ErrNoGPU, "gpu:9")
}

func TestAnArchitectureMayHaveModes(t *testing.T) {
	for _, name := range []string{"gfx90a:xnack-", "gfx90a:sramecc+:xnack+"} {
		if got, err := hipgo.TargetFor(name); err != nil || got != must(hipgo.TargetFor("gfx90a")) {
			t.Errorf("%s: got %v and %v", name, got, err)
		}
	}
	_, err := hipgo.TargetFor("gfx90a:turbo+")
	wantError(t, err, hipgo.ErrInvalid)
}

func TestClosingNilDoesNothing(t *testing.T) {
	for _, c := range []io.Closer{
		(*hipgo.Device)(nil), (*hipgo.Stream)(nil), (*hipgo.Buffer)(nil), (*hipgo.Event)(nil), (*hipgo.Module)(nil), (*hipgo.Graph)(nil),
	} {
		check(t, c.Close())
	}
}

func TestUnsupportedIsTheStandardErrorToo(t *testing.T) {
	if _, err := hipgo.Host().Load(nil); !errors.Is(err, hipgo.ErrUnsupported) || !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}
