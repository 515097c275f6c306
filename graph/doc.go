// Package graph compiles ONNX models and runs them, on the CPU or a GPU.
//
// [Load] reads a [Model], [Compile] turns it into a [Program] for one device,
// and [Program.Run] runs that on inputs of any shape that the model allows,
// from any number of goroutines.
package graph
