package main

import (
	"github.com/spf13/cobra"
)

var folders = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)

// flagValues has what the shell offers for a flag, in whichever verb. For the others it offers files.
var flagValues = map[string]cobra.CompletionFunc{
	"device":          words("auto", "cpu", "gpu"),
	"arch":            words("gfx906", "gfx90a", "gfx942", "gfx1100", "sm_75", "sm_80", "sm_90a"),
	"input-dir":       folders,
	"output-dir":      folders,
	"calibration-dir": folders,
}

func words(all ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(all, cobra.ShellCompDirectiveNoFileComp)
}

func addCompletions(cmd *cobra.Command) {
	for name, complete := range flagValues {
		_ = cmd.RegisterFlagCompletionFunc(name, complete) // it fails if the verb has no such flag
	}
	for _, verb := range cmd.Commands() {
		addCompletions(verb)
	}
}
