package logic

import (
	"embed"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/shale-go/shale/hipgo"
)

//go:embed tables
var files embed.FS

// embedded has a table for each architecture that was measured, read when first used.
var embedded = func() map[string]func() *Table {
	tables := map[string]func() *Table{}
	names, _ := fs.Glob(files, "tables/*.logic") // the pattern is sound
	for _, name := range names {
		tables[strings.TrimSuffix(path.Base(name), ".logic")] = sync.OnceValue(func() *Table {
			var t Table
			file, err := files.Open(name)
			if err == nil {
				err = t.Read(file)
			}
			if err != nil {
				hipgo.Logger().Warn("an embedded logic table is unusable", "table", name, "cause", err)
			}
			return &t
		})
	}
	return tables
}()

// Embedded returns the table that ships for an architecture, or nil.
func Embedded(arch string) *Table {
	if table, ok := embedded[arch]; ok {
		return table()
	}
	return nil
}
