package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/mattn/go-isatty"
)

var progressLine sync.Mutex

// working shows a terminal what is taking long, and for how long, until done is called.
// Of nested work, only the outermost shows.
func working(what string) (done func()) {
	if !isatty.IsTerminal(os.Stderr.Fd()) || !progressLine.TryLock() {
		return func() {}
	}
	erase := showProgress(os.Stderr, what)
	return func() {
		erase()
		progressLine.Unlock()
	}
}

// showProgress rewrites one line each second. It leaves the cursor at the line's
// start, so that any other output covers the line, and erases it at the end.
func showProgress(w io.Writer, what string) (done func()) {
	stop, start := make(chan struct{}), time.Now()
	var shower sync.WaitGroup
	shower.Go(func() {
		for line, seconds := "", time.Tick(time.Second); ; {
			select {
			case <-seconds:
				line = fmt.Sprintf("%s, %v", what, time.Since(start).Round(time.Second))
				fmt.Fprintf(w, "%s \r", line)
			case <-stop:
				if line != "" {
					fmt.Fprintf(w, "%*s\r", len(line)+1, "")
				}
				return
			}
		}
	})
	return func() {
		close(stop)
		shower.Wait()
	}
}
