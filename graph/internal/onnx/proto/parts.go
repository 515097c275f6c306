package proto

import (
	"cmp"
	"io/fs"
	"os"
	"path"
)

// Files returns the file that m was decoded from, with its name, and those of its
// external data that exist, by their paths from its folder.
func (m *Model) Files() (name string, files map[string]*File) {
	file := m.file
	if file == nil {
		file = InMemory(encode(m))
	}
	name = path.Base(cmp.Or(file.name, "model.onnx"))
	files = map[string]*File{name: file}
	for location := range m.locations {
		if data, err := file.sibling(location); err == nil {
			files[path.Clean(location)] = data
		}
	}
	return name, files
}

// LiesIn reports whether the file at a path on disk is one of m's [Model.Files].
func (m *Model) LiesIn(path string) bool {
	info, err := os.Stat(path)
	if err != nil || m.file == nil {
		return false
	}
	_, files := m.Files()
	for _, file := range files {
		if os.SameFile(info, file.info) {
			return true
		}
	}
	return false
}

// NewParts returns a folder whose files are stretches of others.
func NewParts() *Folder { return NewFolder(noFiles{}) }

// AddPart makes so many bytes of whole, from an offset, a file of the folder.
func (f *Folder) AddPart(name string, whole *File, offset, size int64) {
	f.seen[name] = &File{folder: f, name: name, size: size, whole: whole, offset: offset}
}

type noFiles struct{}

func (noFiles) Open(name string) (fs.File, error) {
	return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}
