package state

import (
	"context"
	"database/sql"
	_ "embed"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	sqlitelib "modernc.org/sqlite/lib"
)

const (
	fileName = "state.sqlite"
	// fileFormat is the version of the file's layout, and of an entry's.
	fileFormat = 2

	fileTimeout     = 2 * time.Second
	fileConnections = 4
	// A process counts as a user of the file for this long after it has written.
	presence = 2 * time.Minute
)

//go:embed schema.sql
var fileSchema string

// The statements, by their places in statementText.
const (
	selectEntries = iota
	selectEntry
	upsertEntry
	evictOne
	deleteExpired
	renewProcess
)

var statementText = [...]string{
	// A row at position -1 says that another process uses the file.
	selectEntries: `
		SELECT wanted.key, entry FROM json_each(?3) AS wanted CROSS JOIN entries
		WHERE tbl = ?1 AND caller = ?2 AND entries.key = unhex(wanted.value)
		UNION ALL SELECT -1, NULL FROM processes WHERE id != ?4 AND expires > ?5`,
	selectEntry: `SELECT entry FROM entries WHERE tbl = ? AND caller = ? AND key = ?`,
	upsertEntry: `
		INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5, ?6)
		ON CONFLICT DO UPDATE SET expires = ?4, bytes = ?5, entry = ?6
		WHERE ?7 OR substr(entry, 1, 8) = ?8 OR length(entry) < 20`,
	// This is the rule by which the cache evicts.
	evictOne: `
		DELETE FROM entries WHERE rowid = CASE
		WHEN (SELECT bytes FROM sizes WHERE caller = x'' AND tbl = ?1) <= ?3 THEN NULL
		WHEN (SELECT bytes FROM sizes WHERE caller = ?2 AND tbl = ?1) > ?3 / 2
		THEN (SELECT rowid FROM entries WHERE tbl = ?1 AND caller = ?2 ORDER BY expires LIMIT 1)
		ELSE (SELECT rowid FROM entries WHERE tbl = ?1 ORDER BY expires LIMIT 1) END`,
	// This covers the tables that this binary does not use, too.
	deleteExpired: `
		DELETE FROM entries WHERE rowid IN (
		SELECT entries.rowid FROM sizes CROSS JOIN entries USING (tbl)
		WHERE sizes.caller = x'' AND expires <= ? LIMIT 256)`,
	renewProcess: `REPLACE INTO processes VALUES (?, ?)`,
}

// fileBackend keeps entries in a SQLite file, which the processes of one machine can share.
type fileBackend struct {
	*watchdog
	path    string
	process int64 // This is the id of the row in the processes table.

	// These two are set once, before the first read or write.
	db         *sql.DB
	statements [len(statementText)]*sql.Stmt

	writing sync.Mutex // SQLite would make this process's writers poll for their turn.
	renewed time.Time

	others atomic.Bool // The latest read found another process.
}

func newFileBackend(folder string, timeout time.Duration) *fileBackend {
	return &fileBackend{watchdog: startWatchdog(timeout), path: filepath.Join(folder, fileName), process: rand.Int64()}
}

func (f *fileBackend) shared() bool { return f.others.Load() }

func (f *fileBackend) connect() error {
	if f.overdue.Load() > 0 {
		return f.slowDisk()
	}
	return f.guard(func() error {
		if f.db != nil {
			return nil
		}
		// When two processes set up a new file at once, SQLite fails one without waiting:
		// https://sqlite.org/c3ref/busy_handler.html
		err := f.open()
		for start := time.Now(); resultCode(err) == sqlitelib.SQLITE_BUSY && time.Since(start) < f.timeout; err = f.open() {
			time.Sleep(shortestRetryDelay)
		}
		return err
	})
}

func (f *fileBackend) open() error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	// SQLite would let every user read a file that it creates.
	if file, err := os.OpenFile(f.path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return err
	}
	// With these settings a write outlives the process without waiting for the
	// disk, and a power cut loses the latest writes but damages nothing.
	options := url.Values{"_txlock": {"immediate"}, "_pragma": {
		fmt.Sprintf("busy_timeout(%d)", f.timeout.Milliseconds()),
		"journal_mode(wal)", "synchronous(normal)", "journal_size_limit(8388608)", "temp_store(memory)",
	}}
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(f.path)+"?"+options.Encode())
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(fileConnections)
	db.SetMaxIdleConns(fileConnections)
	err = transact(db, f.setUp)
	for i := 0; i < len(statementText) && err == nil; i++ {
		f.statements[i], err = db.Prepare(statementText[i])
	}
	if err != nil {
		return errors.Join(err, db.Close())
	}
	f.db = db
	return nil
}

// setUp makes sure that this binary can use the file, and announces the process.
func (f *fileBackend) setUp(tx *sql.Tx) error {
	var format int
	err := tx.QueryRow("PRAGMA user_version").Scan(&format)
	switch {
	case err == nil && format == 0:
		_, err = tx.Exec(fileSchema + fmt.Sprintf("PRAGMA user_version = %d", fileFormat))
	case err == nil && format != fileFormat:
		err = fmt.Errorf("the file has format %d and needs a newer toolsift; this one reads format %d, and leaves the file as it is", format, fileFormat)
	}
	if err != nil {
		return err
	}
	now := time.Now()
	_, err = tx.Exec(statementText[renewProcess]+"; DELETE FROM processes WHERE expires <= ?3", f.process, now.Add(presence).UnixMicro(), now.UnixMicro())
	return err
}

func transact(db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // After some errors SQLite has done so itself.
		return err
	}
	return tx.Commit()
}

func (f *fileBackend) read(table bounds, lookups []lookup) ([]entry, error) {
	keys := []byte("[")
	for _, lookup := range lookups {
		keys = append(hex.AppendEncode(append(keys, '"'), lookup.id.key[:]), `",`...)
	}
	keys[len(keys)-1] = ']'
	entries := make([]entry, len(lookups))
	err := f.guard(func() error {
		rows, err := f.statements[selectEntries].Query(table.name, lookups[0].id.caller[:], string(keys), f.process, time.Now().UnixMicro())
		if err != nil {
			return err
		}
		defer rows.Close()
		others := false
		for rows.Next() {
			var position int
			var stored []byte
			if err := rows.Scan(&position, &stored); err != nil {
				return err
			}
			if position < 0 {
				others = true
			} else if len(stored) >= headerBytes {
				entries[position] = stored
			}
		}
		f.others.Store(others)
		return rows.Err()
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func (f *fileBackend) write(table bounds, writes []write) ([]entry, error) {
	conflicts := make([]entry, len(writes))
	err := f.guard(func() error {
		f.writing.Lock()
		defer f.writing.Unlock()
		return transact(f.db, func(tx *sql.Tx) error {
			err := f.tidy(tx)
			for i := 0; i < len(writes) && err == nil; i++ {
				conflicts[i], err = f.put(tx, table, writes[i])
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return conflicts, nil
}

// tidy renews the process's row and removes some expired entries, once a second at most.
func (f *fileBackend) tidy(tx *sql.Tx) error {
	now := time.Now()
	if now.Sub(f.renewed) < time.Second {
		return nil
	}
	f.renewed = now
	if _, err := f.exec(tx, renewProcess, f.process, now.Add(presence).UnixMicro()); err != nil {
		return err
	}
	_, err := f.exec(tx, deleteExpired, now.UnixMicro())
	return err
}

// put stores an entry and makes room for it, or returns the one that conflicts with it.
func (f *fileBackend) put(tx *sql.Tx, table bounds, w write) (conflict []byte, err error) {
	caller, key := w.id.caller[:], w.id.key[:]
	changed, err := f.exec(tx, upsertEntry, table.name, caller, key, w.entry.expires(), w.entry.storedBytes(), []byte(w.entry), w.overwrite, w.base[:])
	if err == nil && !changed {
		err = tx.Stmt(f.statements[selectEntry]).QueryRow(table.name, caller, key).Scan(&conflict)
	}
	for changed {
		changed, err = f.exec(tx, evictOne, table.name, caller, table.maxBytes)
	}
	return conflict, err
}

// exec runs a statement, and reports whether it changed a row.
func (f *fileBackend) exec(tx *sql.Tx, statement int, args ...any) (bool, error) {
	result, err := tx.Stmt(f.statements[statement]).Exec(args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

func (f *fileBackend) close() error {
	defer f.stop()
	if f.overdue.Load() > 0 {
		return f.slowDisk()
	}
	if f.db == nil {
		return nil
	}
	err := f.guard(func() error {
		_, err := f.db.Exec("DELETE FROM processes WHERE id = ?", f.process)
		return err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return err // Close would wait for that call.
	}
	return errors.Join(err, f.db.Close())
}
