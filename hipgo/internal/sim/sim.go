// Package sim builds the simulator: a stand-in for the HIP runtime and hiprtc
// that runs a kernel's text on the host. Its C++ source is in src, and what
// kernels are compiled against is in src/device.
package sim

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/shale-go/shale/hipgo/internal/cache"
)

//go:embed src
var sources embed.FS

// ErrUnavailable means that this machine cannot build the simulator.
var ErrUnavailable = errors.New("the simulator needs Linux and a C++ compiler (g++ 12 or later, or CXX)")

var flags = []string{"-std=c++17", "-O1", "-Wall", "-shared", "-fPIC", "-fvisibility=hidden", "-fcf-protection=none", "-pthread"}

func compiler() string { return cmp.Or(os.Getenv("CXX"), "g++") }

// Build writes the library to path.
func Build(path string) error {
	if _, err := exec.LookPath(compiler()); err != nil || runtime.GOOS != "linux" {
		return ErrUnavailable
	}
	folder, err := os.MkdirTemp("", "hipsim")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err := os.CopyFS(folder, sources); err != nil {
		return err
	}
	built := filepath.Join(folder, "libhipsim.so")
	cmd := exec.Command(compiler(), flags...)
	cmd.Args = append(cmd.Args, fmt.Sprintf("-DHOST_COMPILER=%q", compiler()), "hipsim.cpp", "-o", built, "-ldl")
	cmd.Dir = filepath.Join(folder, "src")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building the simulator: %w\n%s", err, output)
	}
	library, err := os.ReadFile(built)
	if err != nil {
		return err
	}
	return cache.WriteFile(path, library)
}

// Cached returns the library's path in shale's cache, and builds it if need be.
func Cached() (string, error) {
	root, err := cache.Root()
	if err != nil {
		return "", err
	}
	parts := append([]string{runtime.GOARCH, compiler()}, flags...)
	err = fs.WalkDir(sources, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := sources.ReadFile(name)
		parts = append(parts, name, string(text))
		return err
	})
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "sim", "libhipsim-"+cache.Key(parts...)[:16]+".so")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, Build(path)
}
