package tunedb_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile/tunedb"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect checks what another process would find at path.
func expect(t *testing.T, path string, want map[string]string) {
	t.Helper()
	db := tunedb.Open(path)
	if got := maps.Collect(db.All()); db.Err() != nil || !maps.Equal(got, want) {
		t.Errorf("the file has %q and the error %v, want %q", got, db.Err(), want)
	}
}

func execute(t *testing.T, path, statement string) {
	t.Helper()
	file, err := sql.Open("sqlite", path)
	must(t, err)
	defer file.Close()
	_, err = file.Exec(statement)
	must(t, err)
}

func TestEntriesLastUntilCleared(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new folder", "50% odd?mode=ro#.db")
	first, second := tunedb.Open(path), tunedb.Open(path)
	if _, err := os.Stat(filepath.Dir(path)); err == nil {
		t.Error("reading made a folder")
	}
	const odd = "v9 '); DROP TABLE entries; --"
	first.Put(odd, "not understood")
	first.Put("key", "old")
	second.Put("key", "new")
	expect(t, path, map[string]string{odd: "not understood", "key": "new"})
	_, err := os.Stat(path)
	must(t, err)

	must(t, second.Clear())
	if value, ok := second.Get("key"); ok {
		t.Errorf("%q survived in memory", value)
	}
	expect(t, path, nil)
}

func TestGoroutinesShareADB(t *testing.T) {
	db, want := tunedb.Open(filepath.Join(t.TempDir(), "shared.db")), map[string]string{}
	var group sync.WaitGroup
	for i := range 8 {
		key := fmt.Sprint(i)
		want[key] = key
		group.Go(func() {
			db.Put(key, key)
			if got, _ := db.Get(key); got != key {
				t.Errorf("put %q, and got %q", key, got)
			}
		})
	}
	group.Wait()
	expect(t, db.Path(), want)
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	for name, create := range map[string]func(path string){
		"text":              func(path string) { must(t, os.WriteFile(path, bytes.Repeat([]byte("notes\n"), 50), 0o666)) },
		"another program's": func(path string) { execute(t, path, "CREATE TABLE entries (key, value)") },
		"a later version": func(path string) {
			tunedb.Open(path).Put("key", "theirs")
			execute(t, path, "PRAGMA user_version = 2")
		},
	} {
		path := filepath.Join(t.TempDir(), "other.db")
		create(path)
		before, err := os.ReadFile(path)
		must(t, err)
		db := tunedb.Open(path)
		if value, ok := db.Get("key"); ok {
			t.Errorf("%s: read %q", name, value)
		}
		db.Put("key", "mine")
		if value, _ := db.Get("key"); value != "mine" || db.Err() == nil || db.Clear() == nil {
			t.Errorf("%s: got %q and the error %v", name, value, db.Err())
		}
		if after, err := os.ReadFile(path); err != nil || !bytes.Equal(before, after) {
			t.Errorf("%s: the file changed (%v)", name, err)
		}
	}
}

func TestDamagedFileIsSetAside(t *testing.T) {
	for _, length := range []int64{10, 4096, 5000} {
		t.Setenv("SHALE_CACHE_DIR", t.TempDir())
		db := tunedb.Open("")
		db.Put("old", "lost")
		must(t, os.Truncate(db.Path(), length))
		tunedb.Open("").Put("new", "kept")
		expect(t, "", map[string]string{"new": "kept"})
		_, err := os.Stat(db.Path() + ".damaged")
		must(t, err)
	}
}

func TestAKilledWriterLeavesAWholeDatabase(t *testing.T) {
	const size = 1 << 16 // many pages
	hiptest.KillWhileWriting(t, func(folder string, round int) {
		db := tunedb.Open(filepath.Join(folder, "db"))
		db.Put("key", strings.Repeat(fmt.Sprint(round%10), size))
		must(t, db.Err())
	}, func(folder string) {
		db := tunedb.Open(filepath.Join(folder, "db"))
		if value, _ := db.Get("key"); db.Err() != nil || len(value) != size || strings.Trim(value, value[:1]) != "" {
			t.Fatalf("the value has %d bytes, and the error is %v", len(value), db.Err())
		}
	})
}
