// Package archive reads and writes the container of a saved program: a header,
// sections of bytes, and an index in JSON, each with a checksum. docs/saved.md has the layout.
package archive

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/shale-go/shale/graph/internal/errs"
)

// Version is that of the format which is written, and the latest that is read.
const Version = 1

// magic can start no ONNX file, and does not survive being treated as text.
var magic = [8]byte{0x8f, 'S', 'H', 'A', 'L', 'E', '\r', '\n'}

type header struct {
	Magic    [8]byte
	Version  uint32
	IndexSum uint32
	// The index lies from Index to the end of the file, which has Size bytes.
	Index, Size int64
}

const headerSize = 32

// A Section is a stretch of the file.
type Section struct {
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`
	Sum    uint32 `json:"crc32c"`
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Is reports whether a file starts as an archive does.
func Is(file *io.SectionReader) bool {
	var start [len(magic)]byte
	n, _ := file.ReadAt(start[:], 0)
	return n > 0 && bytes.HasPrefix(magic[:], start[:n])
}

// Damaged returns the error for a file whose content is not what was written.
func Damaged(format string, args ...any) error {
	return fmt.Errorf("%w: the saved program is damaged: %s; copy or compile it again", errs.ErrModel, fmt.Sprintf(format, args...))
}

// ReadIndex checks a file's header and index, and decodes that.
func ReadIndex(file *io.SectionReader, index any) error {
	var h header
	if file.Size() < headerSize {
		return Damaged("it is cut short, at %d bytes", file.Size())
	}
	if err := binary.Read(io.NewSectionReader(file, 0, headerSize), binary.LittleEndian, &h); err != nil {
		return err
	}
	switch {
	case h.Version > Version:
		return fmt.Errorf("%w: the saved program has format %d, and this shale reads up to %d; use a later shale, or compile the model again",
			errs.ErrUnsupported, h.Version, Version)
	case h.Version < 1 || h.Index < headerSize || h.Index > h.Size:
		return Damaged("its header makes no sense")
	case file.Size() < h.Size:
		return Damaged("it is cut short, at %d of %d bytes", file.Size(), h.Size)
	case file.Size() > h.Size:
		return Damaged("it has %d bytes, and should have %d", file.Size(), h.Size)
	}
	text, err := Section{h.Index, h.Size - h.Index, h.IndexSum}.Read(file, "its index")
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, index); err != nil {
		return Damaged("its index: %v", err)
	}
	return nil
}

// Check reads s through, and compares its checksum. What names it in an error.
func (s Section) Check(file *io.SectionReader, what string) error {
	if s.Offset < headerSize || s.Size < 0 || s.Size > file.Size()-s.Offset {
		return Damaged("%s lies outside the file", what)
	}
	sum := crc32.New(castagnoli)
	buffer := make([]byte, min(s.Size+1, 256<<10))
	if _, err := io.CopyBuffer(sum, io.NewSectionReader(file, s.Offset, s.Size), buffer); err != nil {
		return err
	}
	if sum.Sum32() != s.Sum {
		return Damaged("%s fails its checksum", what)
	}
	return nil
}

// Read checks s, and returns its content.
func (s Section) Read(file *io.SectionReader, what string) ([]byte, error) {
	if err := s.Check(file, what); err != nil {
		return nil, err
	}
	content := make([]byte, s.Size)
	_, err := io.ReadFull(io.NewSectionReader(file, s.Offset, s.Size), content)
	return content, err
}
