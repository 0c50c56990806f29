//go:build unix || windows

// Package store is the directory of a collection: a bbolt database, segment files and a lock.
//
// It adds what bbolt leaves out. Values have checksums. A panic or a fault on a damaged page
// becomes an error that names the file. The lock file notes the number of commits, so that
// a database which is missing, or has fallen back to an earlier transaction, does not open.
package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"go.etcd.io/bbolt"

	"github.com/marginal/marginal"
)

const (
	databaseName = "items.db"
	lockName     = "lock"
	temporary    = ".tmp"
)

var (
	// ErrLocked means that the directory is open elsewhere.
	ErrLocked = errors.New("the collection is open already, in this process or another")
	// ErrClosed means that Close has been called.
	ErrClosed = fmt.Errorf("the collection is closed: %w", fs.ErrClosed)
	// ErrReopen means that a write failed at a point where it may or may not have reached the disk.
	ErrReopen = errors.New("a write may or may not have been saved, so the collection must be reopened")
)

// A Store is an open directory. It is safe for concurrent use.
type Store struct {
	dir, path string // of the database
	disk      Disk
	lock      *os.File // nil for a database that is being copied to

	writing sync.Mutex // guards the two fields below
	head    head
	broken  error // why writes are refused

	replacing sync.RWMutex // is held for reading by every transaction
	db        *bbolt.DB    // nil once closed
	file      *os.File     // that db has open
	leaves    [bucketCount]leafList

	committing sync.Mutex // guards the two fields below, and keeps their files in place
	segments   []Segment
	undecided  []Segment // those of a commit that ended in ErrReopen
}

// Open locks a directory and opens its database. If it holds no collection, Open makes
// one and calls initialise in its first transaction, or fails if initialise is nil.
func Open(dir string, disk Disk, initialise func(*Tx) error) (_ *Store, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	s := &Store{dir: dir, path: filepath.Join(dir, databaseName), disk: disk}
	if initialise != nil {
		err = disk.makeDirectory(dir)
	} else if _, err = os.Stat(filepath.Join(dir, lockName)); err != nil {
		_, err = os.Stat(s.path)
	}
	if err != nil {
		return nil, err
	}
	if s.lock, err = os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR|os.O_CREATE, fileMode); err != nil {
		return nil, err
	}
	if err = tryLock(s.lock); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", dir, err), s.lock.Close())
	}
	if err = s.open(initialise); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) open(initialise func(*Tx) error) error {
	noted := s.notedCommits()
	files, err := s.segmentFiles()
	if err != nil {
		return err
	}
	switch _, err = os.Stat(s.path); {
	case !errors.Is(err, fs.ErrNotExist):
	case noted > 0 || len(files) > 0:
		return s.Damaged(errors.New("it is missing, though the collection's other files are there"))
	case initialise != nil:
		err = s.create(initialise)
	}
	if err != nil {
		return err
	}
	if err = s.openDatabase(false); err != nil {
		return err
	}
	err = s.View(func(tx *Tx) (err error) {
		if s.head, err = tx.readHead(); err == nil {
			s.segments, err = tx.readSegments()
		}
		return err
	})
	if err != nil {
		return err
	}
	if s.head.commits < noted {
		return s.Damaged(fmt.Errorf("it has %d of the %d commits that were made; to go on without the rest, remove %s", s.head.commits, noted, s.lock.Name()))
	}
	// A process that was killed may have left its last commit or rename in the page cache only.
	if err := cmp.Or(s.disk.run(OpSync, s.path, s.db.Sync), s.disk.syncDirectory(s.dir)); err != nil {
		return err
	}
	s.noteCommits()
	return nil
}

// create makes the database under another name first, so that a crash leaves all or nothing.
func (s *Store) create(initialise func(*Tx) error) error {
	err := s.disk.newDatabase(s.path+temporary, func(fresh *Store) error {
		return fresh.Update(func(tx *Tx) error { return cmp.Or(tx.putSegments(nil), initialise(tx)) })
	})
	if err != nil {
		return err
	}
	return s.disk.rename(s.path)
}

// Close waits for the transactions under way, and releases the lock.
func (s *Store) Close() (err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.replacing.Lock()
	defer s.replacing.Unlock()
	if s.db != nil {
		err, s.db = s.db.Close(), nil
	}
	if s.lock != nil {
		unlock(s.lock)
		err, s.lock = cmp.Or(err, s.lock.Close()), nil
	}
	return err
}

// Damaged returns the error of a database whose contents make no sense.
func (s *Store) Damaged(cause error) error { return damaged(s.path, cause) }

func damaged(path string, cause error) error {
	return fmt.Errorf("%w: %s: %v", marginal.ErrFormat, path, cause) //nolint:errorlint // damage must not pass for its symptom
}

// noteCommits writes the number of commits into the lock file. That needs no sync, and may
// fail: the note follows the commit, so it can only lag, and one that is torn is ignored.
func (s *Store) noteCommits() {
	if s.lock != nil {
		_ = s.disk.run(OpWrite, s.lock.Name(), func() error {
			_, err := s.lock.WriteAt(encodeNote(s.head.commits), 0)
			return err
		})
	}
}

func encodeNote(commits int64) []byte {
	note := binary.LittleEndian.AppendUint64(nil, uint64(commits))
	return binary.LittleEndian.AppendUint32(note, crc32.Checksum(note, castagnoli))
}

// notedCommits returns the number in the lock file, or 0.
func (s *Store) notedCommits() int64 {
	var note [12]byte
	_, err := s.lock.ReadAt(note[:], 0)
	if commits := int64(binary.LittleEndian.Uint64(note[:])); err == nil && string(note[:]) == string(encodeNote(commits)) {
		return commits
	}
	return 0
}
