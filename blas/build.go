package blas

import (
	"runtime"
	"runtime/debug"
)

// A Build says which blas a program holds.
type Build struct {
	Version  string // of this module, or "(devel)" if it was built from a checkout
	Compiler string // such as "go1.26.0"
	Platform string // such as "linux/amd64"
}

// BuildInfo describes this copy of the library. Kernels are generated at run
// time, so the device's Target says what they are made for.
func BuildInfo() Build {
	b := Build{"(devel)", runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "github.com/shale-go/shale/blas" && module.Replace == nil {
				b.Version = module.Version
			}
		}
	}
	return b
}
