package dnnverb

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
	"github.com/shale-go/shale/tools/internal/npy"
)

// execute runs a line on the CPU. It returns what was printed, and the lines that dnn logged.
func execute(line string) (output string, logged []string, err error) {
	var printed, records bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewJSONHandler(&records, &slog.HandlerOptions{Level: slog.LevelDebug})))
	cmd := Command()
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetOut(&printed)
	cmd.SetArgs(strings.Fields(strings.TrimPrefix(line, "shale dnn") + " --device cpu"))
	err = cmd.Execute()
	for decoder := json.NewDecoder(&records); decoder.More(); {
		var record struct{ Replay string }
		if decoder.Decode(&record) != nil {
			break
		}
		if record.Replay != "" {
			logged = append(logged, record.Replay)
		}
	}
	return printed.String(), logged, err
}

const small = " -n 3 -c 6 -H 7 -W 9"

// Each line must verify, and each call that it logs must, when replayed, log itself.
func TestLinesVerifyAndReplay(t *testing.T) {
	if os.Getenv("SHALE_LOG") != "" {
		t.Skip("the log goes to standard error")
	}
	for _, line := range []string{
		"conv -n 2 -c 16 -H 14 -W 14 -k 16 -y 3 -x 3 -p 1 -q 1 -u 1 -v 1 -l 1 -j 1 -m conv -g 1 -F 0",
		"convfp16 -k 4 -g 2 -u 2 -j 2 -z same -b 1 --in_layout NHWC --fil_layout NCHW -S -1" + small,
		"convbfp16 -k 4 -m trans -u 2 -Y 1 --pad_after 1,0 -F 3 --packed 1 -S im2col-gemm" + small,
		"conv -k 2 --spatial_dim 3 --in_d 4 --fil_d 2 --pad_d 1 --conv_stride_d 2 -F 4 --workspace -1" + small,
		"convint8 -k 5 -F 1 -b 1 -s 1" + small,
		"bnorm -n 8 -c 256 -H 14 -W 14 -m 1 --forw 1 -b 0 -s 1 -r 1",
		"bnormfp16fp32 -m 1 --forw 0 -b 1 -s 1 --layout NHWC" + small,
		"bnormbfp16 -m 0 -F 2 -r 1 -b 1 -D 2" + small,
		"bnorm -m 1 -b 1 --activ_mode 3 --residual 1" + small,
		"pool -y 3 -x 2 -p 1 -q 0 -v 2 -u 1 -M 1" + small,
		"poolfp16 --input 1x3x31x31,2883x961x31x1 -m avg --ceil 1 -v 3 --pad_after 1,0",
		"pool --input 2x3x5x6x7,NDHWC -Z 2 -o 1 -s 2 -m avg_in --dilation_w 2",
		"pool --input 2x3x9 -u 2 -F 2 --indices 0",
		"lrn -m cross -N 4 -A 0.5" + small,
		"lrnfp64 -B 0.6" + small,
		"activ -m 6 -A 2 -B 0.5 -G 2.5" + small,
		"activbfp16 -m prelu --layout NHWC" + small,
		"softmaxfp16 -a 2 -m 0 -A 1.0" + small,
		"softmax" + small,
		"layernorm --input 3x5x33 -o 1 --rms 1",
		"layernorm --input 50x1",
		"groupnorm -n 5 -c 8 -H 1 -W 1",
		"bnorm -n 1 -c 40 -H 1 -W 1 -m 1 -b 1",
		"bnorm -n 2 -c 40 -H 1 -W 1 -m 1 -b 1 -s 1",
		"groupnormfp16 -g 2 -m 0" + small,
		"dropout -d 3,50 -p 0.2 -l 5",
		"reduce -D 4,5,6 -R 0,2 -O 4 -I 1 -F 0",
		"reducefp16 -D 40,5 -R 0 -O 1",
		"tensorop -o 0 -v 3" + small,
		"tensorop -o 1 -v 3" + small,
		"tensoropfp16 -o 3 -A 2 -B 0.5 -G 1 -F 0" + small,
		"CBAInfer -k 5 -p 1 -u 2" + small,
		"CBAInferfp16 -F 6 -g 2 -k 4 --layout NHWC --residual 1" + small,
		"CBAInfer -F 2 -M 1 -m 8 -A 0.1" + small,
		"attention --heads 4 --key_heads 2 --queries 9 --keys 20 --depth 8 --causal 1 --offset 11 --mask bool",
		"attentionbfp16 -n 2 --heads 1 --queries 7 --values 5 --softcap 2 --mask float",
		"rnn -m lstm -n 3,3,1 -k 4 -W 5 -H 6 -l 2 -r 1 -b 1 -U 1 -P 0.2",
		"rnnfp16 -m gru -k 3 -H 9 -l 2 -r 1 -F 4",
		"rnnbfp16 -m lstm -k 3 -b 1 -c 1",
		"ctc -n 3 -k 12,9 -l 4,0,2 -c 5 -b 5",
		"ctcfp16",
		"ctcbfp16 -k 3 -l 4,1",
	} {
		output, _, err := execute(line + " -t 1 -i 1")
		if err != nil || !strings.Contains(output, "GB/s") || !strings.Contains(output, "verified") {
			t.Errorf("%s: %v\n%s", line, err, output)
			continue
		}
		_, logged, _ := execute(line + " -V 0")
		if len(logged) == 0 {
			t.Errorf("%s logged nothing", line)
		}
		for _, call := range logged {
			if _, again, err := execute(call + " -V 0"); err != nil || !slices.Contains(again, call) {
				t.Errorf("%s: %v; it logged %q", call, err, again)
			}
		}
	}
}

func TestPoolStridesAreReversed(t *testing.T) {
	_, logged, err := execute("pool -F 1 -V 0 -v 3 -u 2 -u 4" + small)
	if err != nil || !strings.Contains(strings.Join(logged, ""), "--pool_stride_h 3 --pool_stride_w 4") {
		t.Errorf("got %q, %v", logged, err)
	}
}

func TestWrongLinesNameTheirFault(t *testing.T) {
	for line, want := range map[string]string{
		"poolint8":                `unknown verb or type suffix "poolint8"`,
		"pool --nonsense 1":       "--nonsense",
		"pool -z same":            "--pad_mode",
		"pool -y 40":              "the window spans 40",
		"pool --input 2xx3":       `"2xx3"`,
		"pool -n -1":              "negative size",
		"activ -m 10":             "the first ten are also 0 to 9",
		"softmax -B 1":            "--beta",
		"softmax -i 0":            "-i 0",
		"bnorm --forw 0":          "needs -b 1",
		"bnorm --layout CHWN":     `layout "CHWN"`,
		"reduce -D 2,3 -R 2":      "no axis 2",
		"reduce -D 2 -R 0 -I 1":   "only ReduceMin",
		"groupnorm -g 2":          "divide the 3 channels",
		"rnn -n 2,3":              "more sequences than the one before",
		"rnn -p 1":                "--inputmode",
		"rnn -c 1 -F 2":           "no backward pass",
		"ctc -m 0":                "--apply_softmax_layer",
		"attention --key_heads 5": "do not divide",
		"CBAInfer -m prelu":       "cannot be fused",
		"conv -S 85":              "have names",
		"conv -S fft":             "not among those that apply",
		"conv -g 2":               "must divide",
		"conv -u 0 -z same":       "Stride",
		"conv -F 8":               "--forw",
		"convint8":                "forward only",
	} {
		if _, _, err := execute(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestAWrongResultFailsToVerify(t *testing.T) {
	common := commonFlags{device: cli.DriverDevice{Name: "cpu"}, verify: 1, iterations: 1}
	err := common.drive(io.Discard, precisions[""], func(s *session) error {
		y := s.input(tensor.Dense(s.data, 100))
		s.add(step{name: "forward", outputs: tensors(y), run: func() error {
			if values, err := tensor.Data[float32](y); err == nil {
				values[57] += 0.001
			}
			return nil
		}})
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "forward fails to verify: output 0: mismatch in 1 of 100 elements, first at [57]") {
		t.Errorf("got %v", err)
	}
}

func TestDumpHoldsInputsAndResults(t *testing.T) {
	folder := t.TempDir()
	if _, _, err := execute("activ -m 5 -F 1 --dump " + folder + small); err != nil {
		t.Fatal(err)
	}
	read := func(name string) []float64 {
		file, readErr := os.ReadFile(filepath.Join(folder, name))
		decoded, decodeErr := npy.Decode(file)
		values, err := tensor.Data[float64](decoded)
		if err := cmp.Or(readErr, decodeErr, err); err != nil {
			t.Fatal(err)
		}
		return values
	}
	x, y := read("input_0.npy"), read("output_0.npy")
	if len(x) != 3*6*7*9 || !slices.EqualFunc(x, y, func(x, y float64) bool { return x != 0 && y == max(x, -x) }) {
		t.Errorf("the results %v are not the magnitudes of %v", y, x)
	}
}
