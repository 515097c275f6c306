// Package graph compiles ONNX models and runs them, on the CPU or a GPU.
//
// [Load] reads a [Model], [Compile] turns it into a [Program] for one device,
// and [Program.Run] runs that on inputs of any shape that the model allows,
// from any number of goroutines. A [Builder] makes a model in Go instead.
//
// [WithPrecision] and [Calibrate] trade digits for speed. [Save] writes a program
// that a GPU can run with no compiler at hand.
//
// An error names the input or the node at fault, and wraps one of this package's
// errors, one of hipgo's if the device failed, or the context's. For models from
// strangers, see [Limits] and [CompileContext].
package graph
