package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"
)

// commandLine finds the arguments of shale at the start of a line, up to what the shell would take.
var commandLine = regexp.MustCompile(`(?m)^ *shale ((?:[a-z]|--)[^#|>\n]*)`)

func wantAccepted(t *testing.T, where, text string) {
	t.Helper()
	for _, line := range commandLine.FindAllStringSubmatch(text, -1) {
		root := newRoot()
		root.InitDefaultVersionFlag()
		root.InitDefaultCompletionCmd()
		cmd, rest, err := root.Find(spreadWords(strings.Fields(strings.ReplaceAll(line[1], "'", ""))))
		if err == nil {
			err = cmd.ParseFlags(rest)
		}
		if err == nil {
			err = cmd.ValidateArgs(cmd.Flags().Args())
		}
		if err != nil {
			t.Errorf("%s: %s: %v", where, line[0], err)
		}
	}
}

func TestEachVerbHasExamplesThatParse(t *testing.T) {
	var check func(cmd *cobra.Command)
	check = func(cmd *cobra.Command) {
		if !commandLine.MatchString(cmd.Example) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		wantAccepted(t, cmd.CommandPath(), cmd.Example)
		for _, verb := range cmd.Commands() {
			check(verb)
		}
	}
	check(newRoot())
}

func TestCommandsInTheDocsParse(t *testing.T) {
	pages, err := filepath.Glob("../../../docs/*.md")
	must(t, err)
	for _, page := range append(pages, "../../../README.md") {
		text, err := os.ReadFile(page)
		must(t, err)
		for i, part := range strings.Split(string(text), "```") {
			if i%2 == 1 {
				wantAccepted(t, page, part)
			}
		}
	}
}

func TestProgressShowsOnlyLongWorkAndIsErased(t *testing.T) {
	for took, want := range map[time.Duration]string{
		900 * time.Millisecond:  "",
		2500 * time.Millisecond: "busy, 1s \rbusy, 2s \r         \r",
	} {
		synctest.Test(t, func(t *testing.T) {
			var shown strings.Builder
			done := showProgress(&shown, "busy")
			time.Sleep(took)
			done()
			if shown.String() != want {
				t.Errorf("after %v it showed %q, want %q", took, shown.String(), want)
			}
		})
	}
}
