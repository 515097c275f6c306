// Package hipgo drives compute devices: AMD GPUs through HIP, NVIDIA GPUs
// through CUDA's driver, and the CPU, behind one API.
//
// [Open] gives a [Device]. Its memory comes in Buffers, and a [Span] names a
// range of one. Work goes on a [Stream]: on a GPU it is queued, and on the CPU
// it is done before the call returns.
//
// Drivers and compilers are loaded at run time, so building needs no SDK.
// Without cgo the package has the CPU alone. No goroutine needs to lock its
// thread.
package hipgo
