package graph

import "runtime/debug"

// release is set by make dist, for which the go command records no version.
var release string

// version returns this module's.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "github.com/shale-go/shale/graph" {
				return module.Version
			}
		}
	}
	return "(devel)"
}
