// Package cli has what the verbs of the shale command share in reading their command lines.
package cli

import "fmt"

// A UsageError is a fault in the command line, not in what it names. The command then exits with 2.
type UsageError struct{ error }

// Usage blames the command line for err.
func Usage(err error) error { return UsageError{err} }

// Usagef is Usage of a new error.
func Usagef(format string, args ...any) error { return Usage(fmt.Errorf(format, args...)) }
