package cache_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/hipgo/internal/cache"
)

func TestAKilledWriterLeavesAWholeEntry(t *testing.T) {
	c, key := &cache.Cache{Name: "test", Limit: 1 << 30}, cache.Key("key")
	var versions [2][]byte
	for i := range versions {
		versions[i] = make([]byte, 1<<16)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(versions[i])
	}
	hiptest.KillWhileWriting(t, func(folder string, round int) {
		t.Setenv("SHALE_CACHE_DIR", folder)
		if err := c.Put(key, versions[round%2]); err != nil {
			t.Fatal(err)
		}
	}, func(folder string) {
		t.Setenv("SHALE_CACHE_DIR", folder)
		if got := c.Get(key); !bytes.Equal(got, versions[0]) && !bytes.Equal(got, versions[1]) {
			t.Fatalf("the entry has %d bytes, and is neither that were written", len(got))
		}
	})
}
