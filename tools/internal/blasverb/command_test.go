package blasverb

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"testing"

	"github.com/shale-go/shale/blas"
	"github.com/shale-go/shale/tools/internal/cli"
	"github.com/shale-go/shale/tools/internal/rig"
)

func run(line string) (string, error) {
	var out bytes.Buffer
	cmd := Command()
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetOut(&out)
	cmd.SetArgs(strings.Fields("--device cpu -i 1 -j 0 " + strings.TrimPrefix(line, "shale blas")))
	err := cmd.Execute()
	return out.String(), err
}

// replayOf returns the last line that do logs.
func replayOf(t *testing.T, do func() error) string {
	t.Helper()
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	if err := do(); err != nil {
		t.Fatal(err)
	}
	lines := regexp.MustCompile(`replay="(.*)"`).FindAllStringSubmatch(log.String(), -1)
	if len(lines) == 0 {
		t.Skip("SHALE_LOG sends the log elsewhere")
	}
	return lines[len(lines)-1][1]
}

// Every function verifies, and logs a line that verifies and logs itself.
func TestFunctionsVerifyAndReplay(t *testing.T) {
	styles := []struct{ batch, flags string }{
		{"", "-r d --uplo L --transposeB T"},
		{"_batched", "-r z --batch 3 --side R --transposeA C --diag U --incx -2 --lda 40 --alphai 0.5 --betai 2"},
		{"_strided_batched", "-r s --batch_count 2 --transposeA T --incy 3 --stride_b 5 --stride_c 999 --initialization rand_int"},
		{"", "-r c -m 0 -k 0 --initialization trig_float"},
	}
	for _, name := range functionNames() {
		for i, style := range styles {
			if strings.HasPrefix(name, "rotm") && i%2 == 1 {
				continue
			}
			base, ex, _ := strings.Cut(name, "_")
			function := strings.TrimSuffix(base+style.batch+"_"+ex, "_")
			line := fmt.Sprintf("-f %s -m 19 -n 23 -k 7 --alpha -1.5 --beta 0.25 %s", function, style.flags)
			verify := func() error {
				if _, err := run(line + " -v 1"); err != nil {
					return fmt.Errorf("%s: %w", line, err)
				}
				return nil
			}
			line = replayOf(t, verify)
			if again := replayOf(t, verify); again != line {
				t.Errorf("%q logs %q", line, again)
			}
		}
	}
}

func TestRowMajorCallsReplayAsTheirTransposes(t *testing.T) {
	a, b, c := make([]float32, 99), make([]float32, 99), make([]float32, 99)
	for want, call := range map[string]func() error{
		"gemm -r f32_r --transposeA T --transposeB N -m 3 -n 2 -k 4 --alpha 0.1 --beta 0 --lda 6 --ldb 5 --ldc 7": func() error {
			return blas.Gemm(nil, 0.1, blas.RowMajor(a, 2, 4, 5), blas.RowMajor(b, 3, 4, 6).T(), 0, blas.RowMajor(c, 2, 3, 7))
		},
		"trsm -r f32_r --side R -m 3 -n 2 --uplo U --transposeA N --diag U --alpha 1 --lda 5 --ldb 7": func() error {
			return blas.Trsm(nil, blas.Left, 1, blas.RowMajor(a, 2, 2, 5).Lower().Unit(), blas.RowMajor(c, 2, 3, 7))
		},
	} {
		if got := replayOf(t, call); got != "shale blas -f "+want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOutput(t *testing.T) {
	for line, want := range map[string]string{
		"-f axpy -r z -n 9 -n 10 -v 1":       `^function,precision,n,alpha,alphai,incx,incy,Gflops,GB/s,us,error\naxpy,f64_c,10,1,0,1,1(,[0-9.e+-]+){4}\n$`,
		"-m 5 -n 6 -k 7 --lda 2 --ldb 9":     `,lda,ldb,ldc,Gflops,us\ngemm,f32_r,N,N,5,6,7,1,0,0,0,5,9,5,`,
		"-r h -m 9 -n 9 -v 1 --algo 1":       `gemm,f16_r,`,
		"-f scal --a_type c --b_type s -v 1": `scal,f32_c,`,
		"-f gemm_strided_batched -m 2 -n 2 -k 2 --batch 3 --stride_a 0 --stride_c 1 -v 1":                                     `,2,0,2,4,2,4,3,`,
		"-f gemm_strided_batched_ex -m 8 -n 8 --a_type h --b_type h --c_type s --d_type s --compute_type s --batch 8 -v 1":    `f16_r,f16_r,f32_r,f32_r,8,`,
		"-f gemm_ex -m 40 -n 9 --a_type u8_r --b_type i8_r --c_type i32_r --d_type i32_r --beta 2 -v 1 --atomics_not_allowed": `,0\n$`,
	} {
		if out, err := run(line); err != nil || !regexp.MustCompile(want).MatchString(out) {
			t.Errorf("%s: got %q, %v; want %q", line, out, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for line, want := range map[string]string{
		"-f gbmv":                          "-f gbmv: no such function",
		"-f gemm_strided":                  "no such function",
		"-f rotm -r z":                     "has no form for -r f64_c",
		"-m -1":                            "must not be negative",
		"--batch 2":                        "--batch_count 2 needs",
		"--flags 1":                        "--flags 1",
		"--b_type d":                       "--b_type f64_r: only gemm_ex",
		"-f gemm_ex -r h --compute_type h": "--compute_type f16_r: sums of f16_r are kept in f32_r",
		"-f gemm_ex -r h --d_type d":       "--d_type f64_r does not go with --a_type f16_r",
		"-f gemm_ex -r i32_r --alpha 0.5":  "must be 32-bit integers",
		"-f trsm -m 4000000000":            "too large",
		"--device tpu":                     "tpu",
		"-f gemm_strided_batched --batch 2 --stride_a -1": "--stride_a",
	} {
		if _, err := run(line); !errors.As(err, new(cli.UsageError)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestAWrongResultFails(t *testing.T) {
	cmd := Command()
	o := newOptions(cmd.PersistentFlags())
	r, err := rig.New(nil)
	if o.verify, o.n = 1, 5; err != nil || o.check() != nil {
		t.Fatal(err)
	}
	defer r.Close()
	j := newJob(o, r)
	functionsOf[float32]()["axpy"](j)
	j.alphaRe = 1.0001 // for the judge alone
	if err := j.report(new(bytes.Buffer)); !strings.Contains(fmt.Sprint(err), "fails to verify") {
		t.Errorf("got %v", err)
	}
}
