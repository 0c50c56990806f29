package marginal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/marginal/marginal/internal/container"
)

// SaveFile is [Save] to a file, which it replaces in one step: after a failure or a
// crash the old file is still whole, and an index that [Open] mapped from it goes on
// working. It follows a symbolic link. It keeps the old file's owner, group, permissions
// and, on Linux, POSIX ACL. Where it may not keep one of them, it narrows the permissions
// so that nobody gains access.
func SaveFile[M any](path string, model M) error {
	record, err := encode(model, 0)
	if err == nil {
		err = replaceFile(path, func(w io.Writer) error { return container.Write(w, record) })
	}
	if err != nil {
		return fmt.Errorf("marginal: save: %w", container.WrapDamage(err, ErrFormat))
	}
	return nil
}

func replaceFile(path string, write func(io.Writer) error) error {
	mode := os.FileMode(0o666)
	old, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return fmt.Errorf("%w: %s is not a regular file", ErrValue, path)
	default:
		mode = 0o600 // until it has the old file's group
	}
	path = linkTarget(path)
	folder, _ := filepath.Split(path)
	f, err := os.OpenFile(folder+"marginal-"+rand.Text()[:8]+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if old != nil {
		err = container.CopyAccess(f, path, old)
	}
	if err = errors.Join(err, write(f), f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	if dir, err := os.Open(folder + "."); err == nil {
		_, _ = dir.Sync(), dir.Close() // so that the new name outlasts a crash, where the system can
	}
	return nil
}

// linkTarget follows symbolic links to a file that need not exist. It cleans no path,
// as ".." after a linked folder is not the folder that the path shows.
func linkTarget(path string) string {
	const mostLinks = 255
	for range mostLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if folder, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = folder + target
		}
		path = target
	}
	return path
}

// Open is [Load] for a file, whose indexes it maps into memory rather than reads.
// It takes milliseconds whatever their size. The first search reads an index's quantised
// codes, and a row is read only when a search computes its exact distance, so an index may
// be far larger than memory. Each block is checked on first use, and the call that meets
// a damaged one fails with [ErrFormat].
//
// The indexes can be written to; the file never is. After Close they fail with
// [os.ErrClosed], as may a Save that is under way; searches and writes under way finish.
// While it is open, replace the file with [SaveFile] and do not write into it. Open reads
// the whole file if it is small, or outside Unix.
func Open[M any](path string) (M, io.Closer, error) {
	model, mapping, err := open[M](path)
	if err != nil {
		return model, nil, fmt.Errorf("marginal: open %s: %w", path, container.WrapDamage(err, ErrFormat))
	}
	return model, mapping, nil
}

func open[M any](path string) (model M, mapping *container.Mapping, err error) {
	f, err := os.Open(path)
	if err != nil {
		return model, nil, errors.Unwrap(err) // without the path, which Open adds
	}
	defer func() { _ = f.Close() }() // it was only read, and the mapping does not need it
	record, mapping, err := container.Map(f)
	if err != nil {
		return model, nil, err
	}
	if err := mapping.Use(func() (err error) {
		model, err = decode[M](record)
		return err
	}); err != nil {
		return model, nil, errors.Join(err, mapping.Close())
	}
	return model, mapping, nil
}
