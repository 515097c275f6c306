// Calls is shale's side of gpu.py's comparisons with cuBLAS and cuDNN. It reads requests
// from standard input, as JSON, and answers each with a number.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"sync"

	"github.com/shale-go/shale/hipgo"
)

// A request does one of three things.
type request struct {
	// Compile runs each call once, side by side, on memory that holds anything.
	Compile []call
	// Load runs a call on the operands in Folder, and writes every Every-th element of the result there.
	Load   *call
	Folder string
	Every  int
	// Time repeats the loaded call that often, as one graph. The answer is the microseconds for each.
	Time int
}

func main() {
	log.SetFlags(0)
	if err := serve(os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func serve(in io.Reader, out io.Writer) error {
	dev, err := hipgo.Open("gpu")
	if err != nil {
		return err
	}
	defer dev.Close()
	var loaded *rig
	for requests := json.NewDecoder(in); requests.More(); {
		var r request
		answer, err := 0.0, requests.Decode(&r)
		switch {
		case err != nil:
		case r.Load != nil:
			loaded.close()
			if loaded, err = newRig(dev, r.Load); err == nil {
				err = loaded.runOn(r.Folder, r.Every)
			}
		case r.Time > 0 && loaded != nil:
			answer, err = loaded.microseconds(r.Time)
		default:
			err = compile(dev, r.Compile)
		}
		if err != nil {
			return err
		}
		fmt.Fprintln(out, answer)
	}
	return nil
}

func compile(dev *hipgo.Device, calls []call) error {
	var group sync.WaitGroup
	errs, turns := make([]error, len(calls)), make(chan struct{}, runtime.NumCPU())
	for i := range calls {
		group.Go(func() {
			turns <- struct{}{}
			defer func() { <-turns }()
			r, err := newRig(dev, &calls[i])
			defer r.close()
			if err == nil {
				err = errors.Join(r.run(), r.handle.Sync())
			}
			errs[i] = err
		})
	}
	group.Wait()
	return errors.Join(errs...)
}
