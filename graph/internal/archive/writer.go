package archive

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A Writer makes an archive under another name, so that the file appears whole or not at all.
type Writer struct {
	path  string
	draft *os.File
	size  int64
}

// Create starts the archive that is to replace path. The caller must Close it.
func Create(path string) (*Writer, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is a folder or a device; name a file")
	}
	name := filepath.Join(filepath.Dir(path), ".partial-"+rand.Text())
	draft, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Op, failure.Path = "writing in", filepath.Dir(path)
	}
	return &Writer{path, draft, headerSize}, err
}

// Add appends a section.
func (w *Writer) Add(content io.Reader) (Section, error) {
	sum := crc32.New(castagnoli)
	size, err := io.CopyBuffer(io.MultiWriter(io.NewOffsetWriter(w.draft, w.size), sum), content, make([]byte, 256<<10))
	w.size += size
	return Section{w.size - size, size, sum.Sum32()}, err
}

// Commit writes the index, and gives the file its name.
func (w *Writer) Commit(index any) error {
	text, err := json.Marshal(index)
	if err != nil {
		return err
	}
	s, err := w.Add(bytes.NewReader(text))
	if err != nil {
		return err
	}
	err = binary.Write(io.NewOffsetWriter(w.draft, 0), binary.LittleEndian, header{magic, Version, s.Sum, s.Offset, w.size})
	if err := cmp.Or(err, w.draft.Sync(), w.draft.Close()); err != nil {
		return err
	}
	return os.Rename(w.draft.Name(), w.path)
}

// Close discards what has not been committed.
func (w *Writer) Close() {
	w.draft.Close()
	os.Remove(w.draft.Name())
}
