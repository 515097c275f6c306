// Package problems reads the lines that name problems for "shale tune" and "shale kernels":
//
//	gemm type=float16 packed m=1,128 n=768 k=768
//
// A list of values stands for one problem with each.
package problems

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

const (
	mostProblems = 10_000 // in one line
	largestSize  = 1 << 30
)

// IsKind reports whether word starts a line.
func IsKind(word string) bool { return kinds[word] != nil }

// Parse returns the problems that the words of one line name.
func Parse(words []string) ([]problem.Problem, error) {
	if len(words) == 0 || !IsKind(words[0]) {
		return nil, fmt.Errorf("a problem starts with one of %q", slices.Sorted(maps.Keys(kinds)))
	}
	combinations, err := expand(words[1:])
	if err != nil {
		return nil, err
	}
	var problems []problem.Problem
	for _, values := range combinations {
		s := settings{values: values}
		problems = append(problems, kinds[words[0]](&s))
		if err := cmp.Or(s.unknown(), s.err); err != nil {
			return nil, fmt.Errorf("%s: %w", words[0], err)
		}
	}
	return problems, nil
}

// ParseLines parses each line of text. A # starts a comment.
func ParseLines(text string) ([]problem.Problem, error) {
	var all []problem.Problem
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 {
			problems, err := Parse(words)
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", i+1, err)
			}
			all = append(all, problems...)
		}
	}
	return all, nil
}

// expand returns each way to give every name one of its values.
func expand(words []string) ([]map[string]string, error) {
	combinations := []map[string]string{{}}
	for _, word := range words {
		name, list, _ := strings.Cut(word, "=")
		values := strings.Split(list, ",")
		if _, twice := combinations[0][name]; twice {
			return nil, fmt.Errorf("%q is given twice; list its values with commas", name)
		}
		if len(combinations)*len(values) > mostProblems {
			return nil, fmt.Errorf("a line may name at most %d problems", mostProblems)
		}
		var longer []map[string]string
		for _, c := range combinations {
			for _, value := range values {
				c[name] = value
				longer = append(longer, maps.Clone(c))
			}
		}
		combinations = longer
	}
	return combinations, nil
}

// settings are one problem's values by name. They keep the first error.
type settings struct {
	values map[string]string
	asked  []string
	err    error
}

func (s *settings) lookUp(name string) (value string, given bool) {
	s.asked = append(s.asked, name)
	value, given = s.values[name]
	return value, given
}

func (s *settings) fail(format string, args ...any) {
	s.err = cmp.Or(s.err, fmt.Errorf(format, args...))
}

// unknown refuses a name that nothing asked for.
func (s *settings) unknown() error {
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		if !slices.Contains(s.asked, name) {
			return fmt.Errorf("%q is not one of %s", name, strings.Join(s.asked, ", "))
		}
	}
	return nil
}

// required is the default of a size that has none.
const required = 0

func (s *settings) size(name string, byDefault int) int {
	value, given := s.lookUp(name)
	if !given && byDefault != required {
		return byDefault
	}
	size, err := strconv.Atoi(value)
	if err != nil || size < 1 || size > largestSize {
		s.fail("want %s=SIZE, from 1 to %d", name, largestSize)
		return 1
	}
	return size
}

func (s *settings) flag(name string) bool {
	value, given := s.lookUp(name)
	if value != "" {
		s.fail("%s takes no value", name)
	}
	return given
}

func (s *settings) dtype(name string, byDefault tensor.DType) tensor.DType {
	value, given := s.lookUp(name)
	for t := tensor.Int8; given && t <= tensor.Complex128; t++ {
		if t.String() == value {
			return t
		}
	}
	if given {
		s.fail("%s=%s: want a type such as float32, float16, bfloat16 or int8", name, value)
	}
	return byDefault
}
