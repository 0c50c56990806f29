//go:build unix || windows

package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
)

// copyBytes is how much a transaction of a copy takes, and so bounds its memory.
const copyBytes = 4 << 20

// copyTo checks every value, and writes it to a new database, which then has no free pages.
func (tx *Tx) copyTo(ctx context.Context, disk Disk, path string) (copied head, err error) {
	want, err := tx.readHead()
	if err != nil {
		return copied, err
	}
	type entry struct {
		bucket Bucket
		key    int64
		value  []byte
	}
	err = disk.newDatabase(path, func(fresh *Store) error {
		var entries []entry
		size := 0
		flush := func(commits int64) error {
			defer func() { entries, size = entries[:0], 0 }()
			return fresh.Update(func(out *Tx) error {
				out.head.commits = commits
				for _, e := range entries {
					if err := out.Add(e.bucket, e.key, e.value); err != nil {
						return err
					}
				}
				return ctx.Err()
			})
		}
		for b := range bucketCount {
			err := tx.Scan(b, 0, func(key int64, value []byte) error {
				if b != Catalog || key != headKey {
					entries = append(entries, entry{b, key, value})
				}
				if size += 64 + len(value); size < copyBytes {
					return nil
				}
				return flush(0)
			})
			if err != nil {
				return err
			}
		}
		if err := flush(want.commits); err != nil {
			return err
		}
		if copied = fresh.head; copied.pieces != want.pieces {
			return damaged(tx.path, fmt.Errorf("it has %d entries, want %d", copied.pieces, want.pieces))
		}
		return nil
	})
	return copied, err
}

// Shrink replaces the database by a copy without its free pages. Updates wait meanwhile.
func (s *Store) Shrink(ctx context.Context) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.broken != nil {
		return s.broken
	}
	var copied head
	err := s.View(func(tx *Tx) (err error) {
		copied, err = tx.copyTo(ctx, s.disk, s.path+temporary)
		return err
	})
	if err != nil {
		return err
	}
	if err := s.replaceDatabase(); err != nil {
		s.Discard(databaseName + temporary)
		return err
	}
	// Both files hold the same, but a write to the new one would be lost with the rename.
	if err := s.disk.syncDirectory(s.dir); err != nil {
		return s.refuse(err)
	}
	s.head = copied
	return nil
}

// replaceDatabase closes the old file first, since Windows cannot replace an open one.
func (s *Store) replaceDatabase() error {
	s.replacing.Lock()
	defer s.replacing.Unlock()
	err := s.db.Close()
	if err == nil {
		err = s.disk.rename(s.path)
	}
	reopening := s.openDatabase(false)
	if _, left := os.Stat(s.path + temporary); reopening != nil || err != nil && left != nil {
		return s.refuse(cmp.Or(err, reopening))
	}
	return err
}

// Backup copies one committed state into a new directory, which appears whole or not at all.
func (s *Store) Backup(ctx context.Context, dir string) (err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or[error](err, &fs.PathError{Op: "back up to", Path: dir, Err: fs.ErrExist})
	}
	parent, partial := filepath.Dir(dir), dir+temporary
	if err := s.disk.makeDirectory(parent); err != nil {
		return err
	}
	if err := os.Mkdir(partial, directoryMode); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w; if it is an unfinished backup that a crash left, remove it", err)
	} else if err != nil {
		return err
	}
	if err = s.copyInto(ctx, partial); err == nil {
		err = s.disk.rename(dir)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(partial))
	}
	return s.disk.syncDirectory(parent)
}

func (s *Store) copyInto(ctx context.Context, dir string) error {
	var files []*os.File
	defer func() {
		for _, f := range files {
			f.Close()
		}
	}()
	s.committing.Lock()
	allowCommits := sync.OnceFunc(s.committing.Unlock)
	defer allowCommits()
	var copied head
	err := s.View(func(tx *Tx) error {
		segments, err := tx.readSegments()
		if err != nil {
			return err
		}
		for _, name := range filesOf(segments) {
			f, err := s.Open(name)
			if err != nil {
				return err
			}
			files = append(files, f)
		}
		allowCommits() // an open file can still be read once it is removed
		copied, err = tx.copyTo(ctx, s.disk, filepath.Join(dir, databaseName))
		return err
	})
	if err != nil {
		return err
	}
	for _, f := range files {
		err := s.disk.createFile(filepath.Join(dir, filepath.Base(f.Name())), func(w io.Writer) error { return copySegment(ctx, w, f) })
		if err != nil {
			return err
		}
	}
	err = s.disk.createFile(filepath.Join(dir, lockName), func(w io.Writer) error {
		_, err := w.Write(encodeNote(copied.commits))
		return err
	})
	if err != nil {
		return err
	}
	return s.disk.syncDirectory(dir)
}

func copySegment(ctx context.Context, w io.Writer, f *os.File) error {
	if err := checkSegment(f); err != nil {
		return fmt.Errorf("%s: %w", f.Name(), container.WrapDamage(err, marginal.ErrFormat))
	}
	for r := io.NewSectionReader(f, 0, math.MaxInt64); ctx.Err() == nil; {
		if _, err := io.CopyN(w, r, copyBytes); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// checkSegment verifies every checksum of a file, so that damage does not pass into a backup unnoticed.
func checkSegment(f *os.File) error {
	record, mapping, err := container.Map(f)
	if err != nil {
		return err
	}
	return cmp.Or(mapping.Use(container.Field{Part: record}.Check), mapping.Close())
}
