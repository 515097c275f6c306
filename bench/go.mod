module github.com/shale-go/shale/bench

go 1.26.0

require (
	github.com/shale-go/shale/blas v0.1.0
	github.com/shale-go/shale/dnn v0.1.0
	github.com/shale-go/shale/graph v0.1.0
	github.com/shale-go/shale/hipgo v0.1.0
	github.com/shale-go/shale/tensile v0.1.0
	gonum.org/v1/gonum v0.17.0
)

require (
	golang.org/x/sys v0.51.0 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)
