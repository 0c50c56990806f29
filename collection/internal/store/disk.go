//go:build unix || windows

package store

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Only their owner can read a collection's files, since they hold users' data.
const fileMode, directoryMode = 0o600, 0o700

// An Op is a kind of change to the disk.
type Op string

// The changes that a store makes.
const (
	OpCreate        Op = "create"
	OpWrite         Op = "write"
	OpSync          Op = "sync"
	OpSyncDirectory Op = "sync directory"
	OpRename        Op = "rename" // from the path with ".tmp" added
	OpRemove        Op = "remove"
	OpCommit        Op = "commit" // of a transaction, with its syncs
)

// A Disk carries out each change by calling do. Tests use one to fail them in turn. Nil calls do.
type Disk func(op Op, path string, do func() error) error

func (d Disk) run(op Op, path string, do func() error) error {
	if d == nil {
		return naming(string(op), path, do())
	}
	return naming(string(op), path, d(op, path, do))
}

// naming adds a path to an error that has none.
func naming(op, path string, err error) error {
	if _, named := errors.AsType[*fs.PathError](err); err == nil || named {
		return err
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

// createFile writes a new file and syncs its contents. After a failure it leaves no file.
func (d Disk) createFile(path string, write func(io.Writer) error) error {
	var f *os.File
	err := d.run(OpCreate, path, func() (err error) {
		f, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
		return err
	})
	if f == nil {
		return err
	}
	w := bufio.NewWriterSize(&fileWriter{disk: d, file: f}, 1<<16)
	if err == nil {
		err = write(w)
	}
	if err == nil {
		err = w.Flush()
	}
	if err == nil {
		err = d.run(OpSync, path, f.Sync)
	}
	if err = cmp.Or(err, f.Close()); err != nil {
		_ = d.remove(path) // the next Open tries again
	}
	return err
}

// syncBytes is how much of a new file may be unsynced. A commit's sync can have to wait for all of it.
const syncBytes = 8 << 20

type fileWriter struct {
	disk     Disk
	file     *os.File
	unsynced int
}

func (w *fileWriter) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		err = w.disk.run(OpWrite, w.file.Name(), func() error {
			n, err := w.file.Write(data[written:min(len(data), written+syncBytes-w.unsynced)])
			written, w.unsynced = written+n, w.unsynced+n
			return err
		})
		if err == nil && w.unsynced == syncBytes {
			w.unsynced, err = 0, w.disk.run(OpSync, w.file.Name(), w.file.Sync)
		}
	}
	return written, err
}

// remove succeeds also if there is no such file.
func (d Disk) remove(path string) error {
	err := d.run(OpRemove, path, func() error { return os.Remove(path) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// rename moves path.tmp to path.
func (d Disk) rename(path string) error {
	return d.run(OpRename, path, func() error { return os.Rename(path+temporary, path) })
}

// syncDirectory makes the names in a directory durable. Windows has no call for that.
func (d Disk) syncDirectory(path string) error {
	return d.run(OpSyncDirectory, path, func() error {
		if runtime.GOOS == "windows" {
			return nil
		}
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		return cmp.Or(f.Sync(), f.Close())
	})
}

// makeDirectory durably creates a directory and its parents, where they are missing.
func (d Disk) makeDirectory(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := d.makeDirectory(parent); err != nil {
		return err
	}
	if err := d.run(OpCreate, path, func() error { return os.MkdirAll(path, directoryMode) }); err != nil {
		return err
	}
	return d.syncDirectory(parent)
}
