module github.com/shale-go/shale/hipgo

go 1.26.0
