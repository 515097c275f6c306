package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// knownFailures are the test folders that are expected to fail.
type knownFailures []knownFailure

type knownFailure struct{ pattern, reason string }

// readKnownFailures reads lines of a pattern and a reason. No path gives none.
func readKnownFailures(path string) (knownFailures, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var known knownFailures
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		if _, err := filepath.Match(words[0], ""); err != nil || len(words) == 1 {
			return nil, fmt.Errorf("%s:%d: want a pattern for a folder's name, and then a reason", path, i+1)
		}
		known = append(known, knownFailure{words[0], strings.Join(words[1:], " ")})
	}
	return known, nil
}

// reason says why a folder is expected to fail, or is empty.
func (known knownFailures) reason(dir string) string {
	for _, k := range known {
		if matches, _ := filepath.Match(k.pattern, filepath.Base(dir)); matches {
			return k.reason
		}
	}
	return ""
}
