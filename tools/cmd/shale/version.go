package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
)

// release is set by make dist, for which the go command records no version.
var release string

// version says which shale this is, and whether it can use GPUs at all.
func version() string {
	recorded, devices := "", "CPU only"
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = info.Main.Version
		if runtime.GOOS == "linux" && slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "1"}) {
			devices = "CPU and GPUs"
		}
	}
	return fmt.Sprintf("%s, %s %s/%s, %s", cmp.Or(release, recorded, "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH, devices)
}
