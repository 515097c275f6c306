module github.com/shale-go/shale/tensile

go 1.26.0

require (
	github.com/shale-go/shale/hipgo v0.1.0
)
