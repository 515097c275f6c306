package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tunedb"
)

const (
	noStore        = "none"
	logicExtension = ".logic"
)

// A storeFlag says where tuning results are kept. By default that is the user's database.
type storeFlag struct {
	path   string
	create bool // the file need not exist
	store  tensile.Store
}

func (f *storeFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "tuning", "", "tuning results: a database `FILE`, a .logic file, or none (default: the user's database)")
}

// open returns the same store each time, or nil for none.
func (f *storeFlag) open() (_ tensile.Store, err error) {
	if f.store == nil && f.path != noStore {
		f.store, err = f.read()
	}
	return f.store, err
}

// option attaches the store that open returned.
func (f *storeFlag) option() tensile.Option { return tensile.WithStore(f.store) }

func (f *storeFlag) read() (tensile.Store, error) {
	if f.path == "" {
		return tunedb.Open(""), nil
	}
	_, err := os.Stat(f.path)
	absent := errors.Is(err, fs.ErrNotExist)
	switch {
	case err != nil && (!absent || !f.create):
		return nil, fmt.Errorf("--tuning: %w", err)
	case filepath.Ext(f.path) != logicExtension:
		return tunedb.Open(f.path), nil
	case absent:
		return new(tensile.Logic), nil
	}
	text, err := os.ReadFile(f.path)
	if err != nil {
		return nil, err
	}
	logic, err := tensile.ReadLogic(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return logic, nil
}

// save makes sure that what the store holds is in its file, and returns the file's name.
func (f *storeFlag) save() (string, error) {
	switch store := f.store.(type) {
	case *tunedb.DB:
		return store.Path(), store.Err()
	case *tensile.Logic:
		return f.path, writeLogic(f.path, store)
	}
	return "", nil
}

// writeLogic replaces the file by a rename, so that a failure loses nothing.
func writeLogic(path string, logic *tensile.Logic) error {
	var text bytes.Buffer
	if err := logic.Write(&text); err != nil {
		return err
	}
	draft := fmt.Sprintf("%s.%d", path, os.Getpid())
	defer os.Remove(draft)
	if err := os.WriteFile(draft, text.Bytes(), 0o666); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return os.Rename(draft, path)
}
