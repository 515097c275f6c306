package proto

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/shale-go/shale/graph/internal/errs"
)

// Confined returns the folder of a model on disk, and the model's name in it. Links are followed only
// within that folder and, if the model is itself a link, as in Hugging Face's cache, the one that it leads to.
func Confined(model string) (files fs.FS, name string) {
	folder, name := filepath.Split(model)
	return confined{folder, name}, name
}

type confined struct{ folder, model string }

func (c confined) Open(name string) (fs.File, error) {
	files := os.DirFS(c.folder)
	info, err := fs.Stat(files, name)
	switch {
	case err != nil || info.IsDir(): // Open, or its caller, says so
	case name == c.model && info.Mode()&fs.ModeNamedPipe != 0:
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%w: %s is a device, a pipe or a socket, not a file", errs.ErrModel, name)
	case name != c.model && !c.holds(name):
		return nil, fmt.Errorf("%w: %s is a link that leads outside the model's folder; copy the file there", errs.ErrModel, name)
	}
	return files.Open(name)
}

func (c confined) holds(name string) bool {
	resolved := func(name string) string {
		path, _ := filepath.EvalSymlinks(filepath.Join(c.folder, name)) // "" is within nothing
		return path
	}
	for _, home := range []string{resolved("."), filepath.Dir(resolved(c.model))} {
		if path, err := filepath.Rel(home, resolved(name)); err == nil && filepath.IsAbs(home) && filepath.IsLocal(path) {
			return true
		}
	}
	return false
}
