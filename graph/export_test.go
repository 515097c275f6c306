package graph

import (
	"context"
	"io"

	"github.com/shale-go/shale/graph/internal/exec"
)

// FileOf returns the ONNX file of a model.
func FileOf(m *Model) (content []byte, err error) {
	name, files := m.proto.Files()
	err = files[name].Read(func(r *io.SectionReader) (err error) {
		content, err = io.ReadAll(r)
		return err
	})
	return content, err
}

// Rehearse goes through a run on a Recorder's device, with every axis that varies of one length.
func Rehearse(ctx context.Context, p *Program, length int) error {
	return p.exec.Rehearse(ctx, exec.Script{Size: func(string, int) int { return length }, Read: func(b []byte) { clear(b) }, MaxSegments: 20})
}
