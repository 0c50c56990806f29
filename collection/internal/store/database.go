//go:build unix || windows

package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/bits"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// guard turns a panic or a memory fault of f into an error: damage, unless the file could not be read.
func guard(path string, f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *fs.PathError:
			err = cause
		default:
			err = damaged(path, fmt.Errorf("%v", cause))
		}
	}()
	return f()
}

// openDatabase opens the store's file, or creates one that is then filled without syncs.
func (s *Store) openDatabase(fresh bool) (err error) {
	s.db = nil
	options := bbolt.Options{Timeout: time.Nanosecond, PageSize: pageSize, NoStatistics: true, NoSync: fresh}
	options.OpenFile = func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
		s.file, err = os.OpenFile(name, flag, mode)
		return s.file, err
	}
	if !fresh {
		info, err := os.Stat(s.path)
		if err == nil {
			s.leaves, err = checkLinks(s.path, info.Size())
		}
		if err != nil {
			return err
		}
		// To map more of the file, bbolt stops until all readers have ended, a backup among
		// them. So the mapping starts with room to grow. On Windows that would enlarge the file.
		if bits.UintSize == 64 && runtime.GOOS != "windows" {
			options.InitialMmapSize = int(min(2*info.Size()+4<<30, math.MaxInt))
		}
	}
	if s.db, err = bbolt.Open(s.path, fileMode, &options); errors.Is(err, bolterrors.ErrTimeout) {
		err = ErrLocked
	}
	return naming("open", s.path, err)
}

// newDatabase writes and syncs a database, in place of any file at path. After a failure it leaves none.
func (d Disk) newDatabase(path string, fill func(*Store) error) error {
	fresh := &Store{path: path, disk: d}
	err := d.remove(path)
	if err == nil {
		err = d.run(OpCreate, path, func() error { return fresh.openDatabase(true) })
	}
	if err == nil {
		err = fill(fresh)
	}
	if err == nil {
		err = d.run(OpSync, path, fresh.db.Sync)
	}
	if err = cmp.Or(err, fresh.Close()); err != nil {
		_ = d.remove(path) // the next Open tries again
	}
	return err
}

// View calls f in a transaction that only reads. It should be short, and must not start another.
func (s *Store) View(f func(*Tx) error) error { return s.transact(false, f) }

func (s *Store) transact(writable bool, f func(*Tx) error) error {
	s.replacing.RLock()
	defer s.replacing.RUnlock()
	if s.db == nil {
		return ErrClosed
	}
	tx := &Tx{path: s.path, pages: pageReader{s.file}, leaves: &s.leaves}
	return guard(s.path, func() (err error) {
		if tx.bolt, err = s.db.Begin(writable); err != nil {
			return naming("read", s.path, err)
		}
		defer tx.bolt.Rollback() //nolint:errcheck // it fails only after a commit
		return f(tx)
	})
}

// Update calls f in a transaction, and commits that durably. After an error nothing has
// changed, unless it is [ErrReopen]: then this and all later calls fail.
func (s *Store) Update(f func(*Tx) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.broken != nil {
		return s.broken
	}
	next, id := s.head, -1
	err := s.transact(true, func(tx *Tx) error {
		tx.head = &next
		if err := cmp.Or(tx.createBuckets(), f(tx)); err != nil {
			return err
		}
		if err := tx.writeHead(); err != nil {
			return err
		}
		tx.checkRewrites()
		id = tx.bolt.ID()
		s.db.AllocSize = int(min(tx.bolt.Size()/8, 16<<20)) &^ (pageSize - 1) // by which the file grows
		return s.disk.run(OpCommit, s.path, tx.bolt.Commit)
	})
	if err == nil {
		s.head = next
		s.noteCommits()
		return nil
	}
	// A commit that fails before it writes its meta page, as on a full disk, has not happened.
	undone := id < 0 || s.lock == nil // a copy that fails is thrown away
	_ = s.View(func(tx *Tx) error {
		undone = undone || tx.bolt.ID() < id
		return nil
	})
	if !undone {
		return s.refuse(err)
	}
	return err
}

// Err returns why updates are refused, or nil.
func (s *Store) Err() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.broken
}

// Refuse makes all later updates fail, and returns their error.
func (s *Store) Refuse(cause error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.refuse(cause)
}

func (s *Store) refuse(cause error) error {
	s.broken = fmt.Errorf("%w: %w", ErrReopen, cause)
	return s.broken
}
