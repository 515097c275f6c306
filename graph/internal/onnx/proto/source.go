package proto

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"sync"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/limit"
)

// File is a file that tensors lie in. It is open only while one is read.
type File struct {
	folder  *Folder // nil for a model that came without one
	name    string
	size    int64
	info    fs.FileInfo // as it was when first opened
	content []byte      // of a file that can only be read from its start
	whole   *File       // of one that is a part of another, from offset
	offset  int64
}

// Folder holds a model's file and its external data.
type Folder struct {
	files fs.FS
	mutex sync.Mutex
	seen  map[string]*File
}

// NewFolder returns the folder that files serves.
func NewFolder(files fs.FS) *Folder { return &Folder{files: files, seen: map[string]*File{}} }

// Open returns a file of the folder.
func (f *Folder) Open(name string) (*File, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if s, ok := f.seen[name]; ok {
		return s, nil
	}
	file, err := f.files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, fmt.Errorf("%w: %s is a folder; name the file in it", errs.ErrModel, name)
	}
	s := &File{folder: f, name: name, size: info.Size(), info: info}
	if _, ok := file.(io.ReaderAt); !ok || !info.Mode().IsRegular() {
		if s.content, err = io.ReadAll(file); err != nil {
			return nil, err
		}
		s.size = int64(len(s.content))
	}
	f.seen[name] = s
	return s, nil
}

// InMemory returns a file that keeps referring to content.
func InMemory(content []byte) *File {
	return &File{content: content, size: int64(len(content))}
}

// sibling returns the file of external data at a location relative to s.
func (s *File) sibling(location string) (*File, error) {
	switch {
	case s.folder == nil:
		return nil, fmt.Errorf("%w: its data is in the file %q; load the model from its folder", errs.ErrModel, location)
	case !fs.ValidPath(path.Clean(location)):
		return nil, fmt.Errorf("%w: its data is in %q, outside the model's folder", errs.ErrModel, location)
	}
	other, err := s.folder.Open(path.Join(path.Dir(s.name), location))
	if err != nil {
		return nil, fmt.Errorf("its data must lie beside the model: %w", err)
	}
	if other.isLFSPointer() {
		return nil, fmt.Errorf("%w: %s is a Git LFS pointer; fetch it with git lfs pull", errs.ErrModel, location)
	}
	return other, nil
}

// isLFSPointer reports whether s is the few lines that Git leaves in place of a large file.
func (s *File) isLFSPointer() bool {
	const start, longest = "version https://git-lfs", 1024
	var found [len(start)]byte
	return s.size <= longest && s.Read(func(content *io.SectionReader) error {
		_, err := io.ReadFull(content, found[:])
		return err
	}) == nil && string(found[:]) == start
}

// Read calls use with the file's content.
func (s *File) Read(use func(content *io.SectionReader) error) error {
	switch {
	case s.whole != nil:
		return s.whole.Read(func(all *io.SectionReader) error { return use(io.NewSectionReader(all, s.offset, s.size)) })
	case s.content != nil || s.size == 0:
		return use(io.NewSectionReader(bytes.NewReader(s.content), 0, s.size))
	}
	file, err := s.folder.files.Open(s.name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	reader, ok := file.(io.ReaderAt)
	if !ok || info.Size() != s.size || !info.ModTime().Equal(s.info.ModTime()) {
		return fmt.Errorf("%w: %s has changed since it was loaded; load it again", errs.ErrModel, s.name)
	}
	return use(io.NewSectionReader(reader, 0, s.size))
}

// decode calls use with a decoder of the file.
func (s *File) decode(use func(d *decoder)) error {
	return s.Read(func(content *io.SectionReader) error {
		d := &decoder{source: s, size: s.size, file: content, limits: limit.Limits{}.OrDefault()}
		if use(d); d.err == nil || errors.Is(d.err, errs.ErrLimit) {
			return d.err
		}
		return fmt.Errorf("%w: %w", errs.ErrModel, d.err)
	})
}

// whole is the message that the file holds.
func (d *decoder) whole() field { return field{body: extent{0, d.size}} }
