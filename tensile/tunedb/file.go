package tunedb

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// The format is one table, marked in the file's header with an ID and a version.
// The default name has the version too, so that releases can share a folder.
const (
	applicationID = 0x73686c65 // "shle"
	version       = 1
	fileName      = "tuning-v1.db"

	schema = `CREATE TABLE entries (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
		PRAGMA application_id = %d; PRAGMA user_version = %d`
)

// settings wait two seconds for a lock. The journal protects against a killed
// process; against a power cut, a cache is not worth waiting for the disk.
const settings = "_pragma=busy_timeout(2000)&_pragma=synchronous(off)"

var errDamaged = errors.New("it is damaged")

// read adds the file's entries to entries. A file that is out of reach has none:
// only writing has cause to complain of that.
func read(path string, entries map[string]string) error {
	if _, err := os.Stat(path); err != nil {
		return nil
	}
	return transact(path, "mode=rw", func(tx *sql.Tx, blank bool) error {
		if blank {
			return nil
		}
		rows, err := tx.Query("SELECT key, value FROM entries")
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var key, value string
			if err := rows.Scan(&key, &value); err != nil {
				return fmt.Errorf("%w: %w", errDamaged, err) // SQLite takes the missing end of a page for zeros
			}
			entries[key] = value
		}
		return rows.Err()
	})
}

// write runs a statement, on a new file if there is none.
func write(path, statement string, args ...any) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	// Taking the write lock first keeps two writers from each waiting on the other's read lock.
	return transact(path, "mode=rwc&_txlock=immediate", func(tx *sql.Tx, blank bool) error {
		if blank {
			if _, err := tx.Exec(fmt.Sprintf(schema, applicationID, version)); err != nil {
				return err
			}
		}
		_, err := tx.Exec(statement, args...)
		return err
	})
}

// setAside makes way for a new file, unless another process has done so since.
func setAside(path string) {
	if isDamage(path, read(path, map[string]string{})) {
		_ = os.Rename(path, path+".damaged") // if this fails, so does the write that follows
	}
}

// transact runs do in a transaction, if the file is blank or in this format.
func transact(path, mode string, do func(tx *sql.Tx, blank bool) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}()
	file, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+"?"+mode+"&"+settings)
	if err != nil {
		return err
	}
	defer file.Close()
	tx, err := file.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it does nothing after Commit

	const header = "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
	var id, found, tables int
	if err := tx.QueryRow(header).Scan(&id, &found, &tables); err != nil {
		return err
	}
	blank := id == 0 && tables == 0
	if !blank && (id != applicationID || found != version) {
		return fmt.Errorf("it is not a tuning database of version %d", version)
	}
	if err := do(tx, blank); err != nil {
		return err
	}
	return tx.Commit()
}

// isDamage reports whether err says that the file at path is past saving. One that is
// no database at all may be anything of the user's, unless it has the default name.
func isDamage(path string, err error) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return errors.Is(err, errDamaged)
	}
	code := e.Code() & 0xff // without its extension
	return code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB && filepath.Base(path) == fileName
}
