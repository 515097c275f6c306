package cache

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func newCache(t *testing.T, limit int64) (*Cache, func(key string) string) {
	root := t.TempDir()
	t.Setenv("SHALE_CACHE_DIR", root)
	return &Cache{Name: "test", Limit: limit}, func(key string) string { return filepath.Join(root, "test", key+".gz") }
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDamagedOrMisplacedEntryIsAMiss(t *testing.T) {
	c, path := newCache(t, 1<<20)
	key, other, data := Key("ab", "c"), Key("a", "bc"), bytes.Repeat([]byte("code"), 1000)
	check(t, c.Put(key, data))
	stored, err := os.ReadFile(path(key))
	check(t, err)
	if !bytes.Equal(c.Get(key), data) || len(stored) > len(data)/10 {
		t.Fatalf("%d bytes were stored as %d, and read as %d", len(data), len(stored), len(c.Get(key)))
	}
	check(t, os.WriteFile(path(other), stored, 0o644))
	if c.Get(other) != nil {
		t.Error("another key's entry was used")
	}
	for i := range stored {
		flipped := bytes.Clone(stored)
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{flipped, stored[:i]} {
			check(t, os.WriteFile(path(key), damaged, 0o644))
			if got := c.Get(key); got != nil && !bytes.Equal(got, data) {
				t.Errorf("damage at byte %d gave wrong data", i)
			}
		}
	}
}

func TestLeastRecentlyUsedMakeWay(t *testing.T) {
	const limit = 20_000
	c, path := newCache(t, limit)
	random, data := rand.NewChaCha8([32]byte{}), make([]byte, 1000)
	for i := range 60 {
		_, _ = random.Read(data)
		key := fmt.Sprint(i)
		check(t, c.Put(key, data))
		check(t, os.Chtimes(path(key), time.Time{}, time.Unix(int64(1000+i), 0)))
		if c.Get("0") == nil {
			t.Fatalf("an entry in use was dropped at %d", i)
		}
	}
	files, err := filepath.Glob(path("*"))
	check(t, err)
	if len(files)*len(data) > limit || c.Get("1") != nil || c.Get("59") == nil {
		t.Errorf("the cache holds %v", files)
	}
}
