package onnx_test

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// The files in testdata hold one-node models with their right outputs:
//
//	[!]Operator[@opset] attribute=value…: input; input… => output; output…
//
// A line that starts with a tab goes on with the one before. A case with ! runs
// on the simulator even under -short. In place of outputs, "error: TEXT" wants one.
//
// A tensor is [$][type][(shape)] and then its elements, where 1..4 counts and 0*4
// repeats. It is a float32 vector unless that says otherwise, and _ if it is left
// out. $ marks a parameter, such as a list of axes, whose shape never varies.
//
//go:embed testdata/*.txt
var caseFiles embed.FS

type testCase struct {
	name, op        string
	opset           int
	simulated       bool
	attrs           graph.Attrs
	inputs, outputs []*operand // nil where left out
	failure         string
}

type operand struct {
	tensor.Tensor
	parameter bool
}

func readCases(t *testing.T) (cases []testCase) {
	names, _ := fs.Glob(caseFiles, "testdata/*.txt")
	for _, name := range names {
		text, _ := caseFiles.ReadFile(name)
		lines := strings.Split(string(text), "\n")
		for i, line := range lines {
			if line == "" || line[0] == '#' || line[0] == '\t' {
				continue
			}
			for j := i + 1; strings.HasPrefix(lines[j], "\t"); j++ {
				line += lines[j]
			}
			c := parseCase(t, line)
			c.name = fmt.Sprintf("%s-%s:%d", c.op, path.Base(name), i+1)
			cases = append(cases, c)
		}
	}
	return cases
}

var (
	casePattern   = regexp.MustCompile(`^(!?)([\w.]+)(?:@(\d+))?([^:]*):(.*)=>(.*)$`)
	tensorPattern = regexp.MustCompile(`^(\$?)((?:bool|u?int|b?float)\w*)?(\([\d,]*\))?(.*)$`)
)

func parseCase(t *testing.T, line string) testCase {
	parts := casePattern.FindStringSubmatch(line)
	if parts == nil {
		t.Fatalf("%q is no case", line)
	}
	c := testCase{simulated: parts[1] != "", op: parts[2], opset: int(number(t, cmp.Or(parts[3], "26"))), attrs: graph.Attrs{}}
	for word := range strings.FieldsSeq(parts[4]) {
		name, value, _ := strings.Cut(word, "=")
		c.attrs[name] = parseAttribute(t, value)
	}
	c.inputs = parseTensors(t, parts[5])
	if failure, fails := strings.CutPrefix(strings.TrimSpace(parts[6]), "error: "); fails {
		c.failure, c.outputs = failure, []*operand{{}}
	} else {
		c.outputs = parseTensors(t, parts[6])
	}
	return c
}

func typeNamed(name string) tensor.DType {
	for dtype := tensor.Bool; dtype.Size() > 0; dtype++ {
		if dtype.String() == name {
			return dtype
		}
	}
	return 0
}

// parseAttribute reads a type, a 'string', or a list of words, integers or floats.
func parseAttribute(t *testing.T, text string) any {
	words := strings.Split(text, ",")
	switch _, err := strconv.ParseFloat(words[0], 64); {
	case typeNamed(text) != 0:
		return typeNamed(text)
	case text[0] == '\'':
		return strings.Trim(text, "'")
	case err != nil:
		return words
	case strings.Contains(text, "."):
		return numbers[float64](t, words)
	}
	return numbers[int](t, words)
}

func parseTensors(t *testing.T, list string) (operands []*operand) {
	for text := range strings.SplitSeq(list, ";") {
		if text = strings.TrimSpace(text); text == "_" {
			operands = append(operands, nil)
		} else if text != "" {
			operands = append(operands, parseTensor(t, text))
		}
	}
	return operands
}

func parseTensor(t *testing.T, text string) *operand {
	parts := tensorPattern.FindStringSubmatch(text)
	from := tensor.From(numbers[float64](t, strings.Fields(parts[4])))
	if parts[3] != "" {
		from = from.Reshape(numbers[int](t, strings.Fields(strings.NewReplacer("(", "", ")", "", ",", " ").Replace(parts[3])))...)
	}
	to := tensor.New(typeNamed(cmp.Or(parts[2], "float32")), from.Shape()...)
	if err := tensile.Copy(nil, to, from); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return &operand{to, parts[1] != ""}
}

func numbers[T int | float64](t *testing.T, words []string) (list []T) {
	for _, word := range words {
		if first, last, counts := strings.Cut(word, ".."); counts {
			for x := number(t, first); x <= number(t, last); x++ {
				list = append(list, T(x))
			}
			continue
		}
		value, times, _ := strings.Cut(word, "*")
		for range int(number(t, cmp.Or(times, "1"))) {
			list = append(list, T(number(t, value)))
		}
	}
	return list
}

func number(t *testing.T, word string) float64 {
	x, err := strconv.ParseFloat(word, 64)
	if err != nil {
		t.Fatal(err)
	}
	return x
}
