package problems

import (
	"strings"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
)

func TestLinesNameTheirProblems(t *testing.T) {
	for line, want := range map[string]string{
		"gemm m=8,16 n=24 k=32 type=float16 packed":       "contraction type=float16 packed: m=8 n=24 k=32; contraction type=float16 packed: m=16 n=24 k=32",
		"gemm m=16 n=32 k=48 batch=2 type=int8 transb":    "contraction type=int8 out=int32 b-transposed: batch=2 m=16 n=32 k=48",
		"conv side=8 channels=4 filters=12 stride=2":      "contraction type=float32 patches: m=16 n=12 k=36 taps=9 step=4",
		"sum m=8 k=96 transa type=bfloat16 out=float32 #": "reduce type=bfloat16 out=float32 x-transposed: m=8 k=96",
		"\ufeffgemm m=8 n=24 k=32\r\n":                    "contraction type=float32: m=8 n=24 k=32",
	} {
		problems, err := ParseLines(line)
		if err != nil {
			t.Fatal(err)
		}
		var subjects []string
		for _, p := range problems {
			choice, err := tensile.Explain(hipgo.Host().Target(), p)
			if err != nil {
				t.Fatal(err)
			}
			subjects = append(subjects, choice.Subject)
		}
		if got := strings.Join(subjects, "; "); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", line, got, want)
		}
	}
}

func TestBadLines(t *testing.T) {
	many := "1" + strings.Repeat(",1", 99)
	for line, want := range map[string]string{
		"gem m=1":                             "starts with one of",
		"sum m=1 k=0":                         "want k=SIZE",
		"sum m=1, k=1":                        "want m=SIZE",
		"sum m=1 k=1 m=2":                     "given twice",
		"sum m=1 k=1 transa=no":               "takes no value",
		"sum m=1 k=1 type=half":               "want a type",
		"sum m=1 kk=1":                        `"kk" is not one of`,
		"gemm n=1,2 m=" + many + " k=" + many: "at most",
	} {
		if _, err := ParseLines(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s: got %v, want %q", line, err, want)
		}
	}
}
