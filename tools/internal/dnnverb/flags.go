package dnnverb

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// flags adds the kinds of flag that MIOpenDriver has to a flag set.
type flags struct{ *pflag.FlagSet }

// A choiceValue is a flag that takes one of a few words.
type choiceValue[T any] struct {
	word    string
	value   T
	choices map[string]T
}

func (c *choiceValue[T]) String() string { return c.word }
func (c *choiceValue[T]) Type() string   { return strings.Join(slices.Sorted(maps.Keys(c.choices)), "|") }

func (c *choiceValue[T]) Set(word string) error {
	if number, err := strconv.ParseFloat(word, 64); err == nil {
		word = fmt.Sprint(number) // 1.0 is 1
	}
	value, ok := c.choices[word]
	if !ok {
		return fmt.Errorf("shale takes only %s", c.Type())
	}
	c.word, c.value = word, value
	return nil
}

// choice adds a flag whose words stand for values. Any other word is refused.
func choice[T any](f flags, name, shorthand, initial string, choices map[string]T, usage string) *T {
	c := &choiceValue[T]{initial, choices[initial], choices}
	f.VarP(c, name, shorthand, usage)
	return &c.value
}

// toggle adds a flag that is 0 or 1.
func (f flags) toggle(name, shorthand, initial, usage string) *bool {
	return choice(f, name, shorthand, initial, map[string]bool{"0": false, "1": true}, usage)
}

// fixed adds a flag of which shale can honour only some values, which all mean the same.
func (f flags) fixed(name, shorthand string, words ...string) {
	choices := map[string]bool{}
	for _, word := range words {
		choices[word] = true
	}
	choice(f, name, shorthand, words[0], choices, "")
	f.Lookup(name).Hidden = true
}

// ignored adds a flag that cannot change a result.
func (f flags) ignored(name, shorthand string) {
	f.StringP(name, shorthand, "", "")
	f.Lookup(name).Hidden = true
}

// directions says which ways a verb runs.
type directions struct{ forward, backward bool }

// directions adds -F, as the verbs with one backward direction have it.
func (f flags) directions(initial string) *directions {
	choices := map[string]directions{"0": {true, true}, "1": {true, false}, "2": {false, true}}
	return choice(f, "forw", "F", initial, choices, "1 forward, 2 backward, 0 both")
}

// passes adds -F, as the verbs with two backward directions have it.
func (f flags) passes() *int {
	masks := map[string]int{"0": 7, "1": 1, "2": 2, "3": 3, "4": 4, "5": 5, "6": 6, "7": 7}
	return choice(f, "forw", "F", "0", masks, "the sum of 1 forward, 2 data gradient and 4 weight gradient; 0 all")
}

// numbered returns the choices 0, 1, 2 and so on, of an enumeration with so many values.
func numbered[T ~uint8](count T) map[string]T {
	choices := map[string]T{}
	for value := range count {
		choices[strconv.Itoa(int(value))] = value
	}
	return choices
}

// nth returns one of some shorthands. A space, or a list too short, means none.
func nth(shorthands string, i int) string {
	if i >= len(shorthands) {
		return ""
	}
	return strings.TrimSpace(shorthands[i : i+1])
}
