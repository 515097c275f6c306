package main

import (
	"strings"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
)

// The simulator and the portable kernels would take minutes, so this trains on the
// CPU as it is, and on each real GPU.
func TestItLearnsTheDigits(t *testing.T) {
	learn := func(t *testing.T, dev *hipgo.Device) {
		if dev.Target().Features.Has(hipgo.Simulated) || dev.Target().Arch == "portable" && testing.Short() {
			t.Skip("too slow")
		}
		var out strings.Builder
		accuracy, err := train(&out, dev, defaultEpochs, 1)
		lines := strings.Split(strings.TrimSpace(out.String()), "\n")
		if err != nil || accuracy < 0.97 || !strings.HasPrefix(lines[len(lines)-1], "accuracy on held-out digits: ") {
			t.Errorf("%v\n%s", err, &out)
		}
	}
	t.Run("cpu", func(t *testing.T) { learn(t, hipgo.Host()) })
	hiptest.EachGPU(t, learn)
}
