// Train teaches a small convolutional network to read handwritten digits, with dnn and blas alone.
//
//	go run ./tools/examples/train --device cpu
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/shale-go/shale/hipgo"
)

const (
	batchSize     = 40
	heldOut       = 360 // the last digits, as for the demo's model
	learningRate  = 0.05
	defaultEpochs = 30
)

func main() {
	log.SetFlags(0)
	device := flag.String("device", "auto", "auto, cpu, gpu or gpu:N")
	epochs := flag.Int("epochs", defaultEpochs, "passes over the training digits")
	seed := flag.Uint64("seed", 1, "for the first weights, the order of the digits, their distortions and dropout")
	if flag.Parse(); *epochs < 1 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	dev, err := hipgo.Open(*device)
	if err == nil {
		_, err = train(os.Stdout, dev, *epochs, *seed)
	}
	if err != nil {
		log.Fatal("train: ", err)
	}
}

// train reports its progress to out, and returns the share of held-out digits that it reads correctly.
func train(out io.Writer, dev *hipgo.Device, epochs int, seed uint64) (float64, error) {
	digits, err := loadDigits()
	if err != nil {
		return 0, err
	}
	training, test := digits[:len(digits)-heldOut], digits[len(digits)-heldOut:]
	random := rand.New(rand.NewPCG(seed, 0))
	n := newNetwork(dev, random)
	defer n.close()
	fmt.Fprintf(out, "training %d weights on %d digits, on %v\n", n.used, len(training), dev)

	start, batches := time.Now(), len(training)/batchSize
	for epoch := range epochs {
		random.Shuffle(len(training), func(i, j int) { training[i], training[j] = training[j], training[i] })
		loss := 0.0
		for i := range batches {
			batch := slices.Clone(training[i*batchSize:][:batchSize])
			for j := range batch {
				batch[j] = batch[j].distorted(random)
			}
			done := float64(epoch*batches+i) / float64(epochs*batches)
			loss += n.learn(batch, learningRate*(1+math.Cos(math.Pi*done))/2) / float64(batches)
		}
		if n.err != nil {
			return 0, n.err
		}
		fmt.Fprintf(out, "epoch %2d of %d: loss %.4f, %.1f s\n", epoch+1, epochs, loss, time.Since(start).Seconds())
	}

	right := 0
	for batch := range slices.Chunk(test, batchSize) {
		for i, label := range n.read(batch) {
			if label == batch[i].label {
				right++
			}
		}
	}
	if n.err != nil {
		return 0, n.err
	}
	accuracy := float64(right) / heldOut
	fmt.Fprintf(out, "accuracy on held-out digits: %.1f%% (%d of %d)\n", 100*accuracy, right, heldOut)
	return accuracy, nil
}
