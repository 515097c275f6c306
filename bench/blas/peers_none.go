//go:build !cgo || !linux

package main

import "log"

func openPeers(string, int) []library {
	log.Print("OpenBLAS, BLIS and MKL are left out: loading them needs cgo and Linux")
	return nil
}
