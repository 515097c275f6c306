// Build writes the simulator library to the path that it is given.
package main

import (
	"log"
	"os"

	"github.com/shale-go/shale/hipgo/internal/sim"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: build LIBRARY")
	}
	if err := sim.Build(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
