package graph

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/shale-go/shale/graph/internal/archive"
	"github.com/shale-go/shale/graph/internal/limit"
	"github.com/shale-go/shale/graph/internal/onnx/proto"
	"github.com/shale-go/shale/hipgo"
)

// savedIndex is the index of a saved program. docs/saved.md describes each field.
type savedIndex struct {
	// The durable part.
	Model   string                     `json:"model"`
	Files   map[string]archive.Section `json:"files"`
	Options json.RawMessage            `json:"options"`

	// The disposable part.
	Shale     string                     `json:"shale"`
	Target    savedTarget                `json:"target"`
	Kernels   map[string]archive.Section `json:"kernels,omitempty"`
	Tuning    map[string]string          `json:"tuning,omitempty"`
	HostNodes []string                   `json:"host_nodes,omitempty"`
}

// savedTarget is a hipgo.Target, with names that do not follow the code's.
type savedTarget struct {
	Vendor       hipgo.Vendor   `json:"vendor"`
	Arch         string         `json:"arch"`
	Features     hipgo.Features `json:"features"`
	Units        int            `json:"units"`
	WarpSize     int            `json:"warp_size"`
	SharedMemory int            `json:"shared_memory"`
	L1           int            `json:"l1"`
	L2           int            `json:"l2"`
	L3           int            `json:"l3"`
}

// check refuses sections that overlap so much that reading them takes more than reading the
// file, and a GPU that no kernel could be chosen for.
func (index *savedIndex) check(size int64) error {
	for _, sections := range []map[string]archive.Section{index.Files, index.Kernels} {
		for _, s := range sections {
			if size -= max(s.Size, 0); size < 0 {
				return archive.Damaged("its sections lie outside the file, or overlap")
			}
		}
	}
	const mostUnits, leastShared = 1 << 16, 16 << 10
	if t := hipgo.Target(index.Target); t.IsGPU() && (t.Units < 1 || t.Units > mostUnits || t.SharedMemory < leastShared || t.L2 < 0) {
		return archive.Damaged("its target is no GPU that exists")
	}
	return nil
}

func writeSaved(w *archive.Writer, m *Model, options lasting, a *ahead) (err error) {
	index := savedIndex{
		Files: map[string]archive.Section{}, Kernels: map[string]archive.Section{},
		Shale: a.version, Target: savedTarget(a.bundle.Target), Tuning: a.tuning, HostNodes: a.hostNodes,
	}
	if index.Options, err = json.Marshal(options); err != nil {
		return err
	}
	var files map[string]*proto.File
	index.Model, files = m.proto.Files()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		err := files[name].Read(func(content *io.SectionReader) (err error) {
			index.Files[name], err = w.Add(content)
			return err
		})
		if err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(a.bundle.Code)) {
		if index.Kernels[key], err = w.Add(bytes.NewReader(a.bundle.Code[key])); err != nil {
			return err
		}
	}
	return w.Commit(index)
}

// readSaved checks all of a saved program, whose content is that of file. The weights stay there.
func readSaved(file *proto.File, content *io.SectionReader, limits limit.Limits) (*Model, error) {
	var index savedIndex
	if err := archive.ReadIndex(content, &index); err != nil {
		return nil, err
	}
	if err := index.check(content.Size()); err != nil {
		return nil, err
	}
	// Without an option that it does not know, this release would compute something else.
	var options lasting
	decoder := json.NewDecoder(bytes.NewReader(index.Options))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&options); err != nil {
		return nil, fmt.Errorf("%w: the program was saved by shale %q with an option that this one lacks (%w); use that, or compile the model again",
			ErrUnsupported, index.Shale, err)
	}
	if err := cmp.Or(options.Precision.check(ErrUnsupported), options.Calibration.check()); err != nil {
		return nil, err
	}
	a := &ahead{version: index.Shale, tuning: index.Tuning, hostNodes: index.HostNodes}
	a.bundle = hipgo.Bundle{Target: hipgo.Target(index.Target), Code: map[string][]byte{}}
	for key, section := range index.Kernels {
		var err error
		if a.bundle.Code[key], err = section.Read(content, "a kernel"); err != nil {
			return nil, err
		}
	}
	folder := proto.NewParts()
	for name, section := range index.Files {
		if err := section.Check(content, fmt.Sprintf("its copy of %q", name)); err != nil {
			return nil, err
		}
		folder.AddPart(name, file, section.Offset, section.Size)
	}
	inner, err := folder.Open(index.Model)
	if err != nil {
		return nil, archive.Damaged("it holds no model")
	}
	m, err := checked(inner.Decode(limits))
	if err != nil {
		return nil, err
	}
	m.options, m.ahead = options, a
	return m, nil
}
