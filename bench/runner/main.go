// Runner is shale's side of cpu.py, as peer.py is the others'.
//
//	runner DATA_SET THREADS
//
// It loads the model beside a data set in ONNX's test layout, runs it once, and prints a report
// in JSON. For each number that it then reads, it runs the model once on each of so many
// goroutines, and prints the milliseconds that took.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: runner DATA_SET THREADS")
	}
	dataSet, threads := os.Args[1], must(strconv.Atoi(os.Args[2]))
	inputs, device := readInputs(dataSet), must(hipgo.Open("cpu", hipgo.WithThreads(threads)))

	start := time.Now()
	model := must(graph.Load(filepath.Join(dataSet, "..", "model.onnx")))
	program := must(graph.Compile(model, graph.WithDevice(device)))
	compiled := since(start)
	run := func() { must(program.Run(context.Background(), inputs)) }
	run()
	fmt.Println(string(must(json.Marshal(map[string]any{
		"compile_ms": compiled, "load_ms": since(start), "arena_bytes": program.ArenaBytes(),
	}))))

	var others sync.WaitGroup
	var calls []chan struct{} // to goroutines that last, as the first does: a new one must grow its stack
	for {
		var callers int
		if _, err := fmt.Scan(&callers); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		for len(calls) < callers-1 {
			call := make(chan struct{}, 1)
			calls = append(calls, call)
			go func() {
				for range call {
					run()
					others.Done()
				}
			}()
		}
		start := time.Now()
		for i := range callers - 1 {
			others.Add(1)
			calls[i] <- struct{}{}
		}
		run()
		others.Wait()
		fmt.Println(since(start))
	}
}

func readInputs(dataSet string) graph.Values {
	inputs := graph.Values{}
	for _, entry := range must(os.ReadDir(dataSet)) {
		if !strings.HasPrefix(entry.Name(), "input_") {
			continue
		}
		file := must(os.Open(filepath.Join(dataSet, entry.Name())))
		name, t, err := graph.ReadTensor(file)
		inputs[name] = must(t, errors.Join(err, file.Close()))
	}
	return inputs
}

func since(start time.Time) float64 { return 1e3 * time.Since(start).Seconds() }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
