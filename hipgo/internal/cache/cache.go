// Package cache keeps code objects on disk. It takes no locks: an entry appears
// whole, by a rename, and one that is damaged or stale is a miss.
package cache

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// version is part of every key. Change it with the format of an entry: gzip,
// which has a checksum, with the key as its comment.
const version = "hipgo code object 1"

// Root returns the folder of all shale's caches.
func Root() (string, error) {
	if root := os.Getenv("SHALE_CACHE_DIR"); root != "" {
		return root, nil
	}
	user, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(user, "shale"), nil
}

// Key names an entry by everything that went into it.
func Key(parts ...string) string {
	hash := sha256.New()
	for _, part := range append([]string{version}, parts...) {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Cache is a folder under [Root] whose least recently used entries make way for new ones.
type Cache struct {
	Name  string
	Limit int64 // in bytes

	mu        sync.Mutex
	untilTrim int64 // bytes that may be written before the folder is measured again
}

func (c *Cache) folder() (string, error) {
	root, err := Root()
	return filepath.Join(root, c.Name), err
}

// Get returns the entry for key, or nil.
func (c *Cache) Get(key string) []byte {
	folder, err := c.folder()
	if err != nil {
		return nil
	}
	path := filepath.Join(folder, key+".gz")
	packed, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil || reader.Comment != key {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(reader, c.Limit))
	if err != nil || int64(len(data)) == c.Limit {
		return nil
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // a read-only cache still serves
	return data
}

// Put stores data under key.
func (c *Cache) Put(key string, data []byte) error {
	folder, err := c.folder()
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	writer.Comment = key
	_, err = writer.Write(data)
	if err = errors.Join(err, writer.Close()); err != nil {
		return err
	}
	if err := WriteFile(filepath.Join(folder, key+".gz"), packed.Bytes()); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.untilTrim -= int64(packed.Len()); c.untilTrim < 0 {
		c.untilTrim = c.Limit / 8
		trim(folder, c.Limit-c.untilTrim)
	}
	return nil
}

// WriteFile makes a file, and its folder, so that no reader sees a part of it.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err = errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// trim deletes the oldest files beyond the limit. Other processes may be doing
// the same, so it expects files to vanish.
func trim(folder string, limit int64) {
	entries, _ := os.ReadDir(folder)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int {
		return cmp.Compare(b.ModTime().UnixNano(), a.ModTime().UnixNano())
	})
	for _, file := range files {
		if limit -= file.Size(); limit < 0 {
			os.Remove(filepath.Join(folder, file.Name()))
		}
	}
}
