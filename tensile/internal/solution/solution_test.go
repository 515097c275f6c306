package solution

import "testing"

func TestParseReadsWhatStringWrites(t *testing.T) {
	for text, params := range map[string]Params{
		"empty":           {Kernel: "empty"},
		"tiled m=64 k=16": {Kernel: "tiled", M: 64, K: 16},
		"all m=1 n=2 k=3 split=4 stages=5 threads=6 vector=7": {Kernel: "all", M: 1, N: 2, K: 3, Split: 4, Stages: 5, Threads: 6, Vector: 7},
	} {
		if got, err := Parse(text); err != nil || Open(got) != params || New(params).String() != text {
			t.Errorf("%q was read as %+v, %v, and written as %q", text, Open(got), err, New(params))
		}
	}
}

func TestParseRefusesWhatItDoesNotUnderstand(t *testing.T) {
	for _, text := range []string{"", " m=1", "tiled ", "tiled m", "tiled m=x", "tiled m=0", "tiled m=1 m=2", "tiled n=1 m=1", "tiled future=1"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("%q was read as %q", text, got)
		}
	}
}
