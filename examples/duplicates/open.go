package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/collection"
	"github.com/marginal/marginal/lsh"
)

// openLibrary opens the directory at path, or creates it.
func openLibrary(ctx context.Context, path string) (library, error) {
	path = followLinks(filepath.Clean(path))
	if err := takeOver(ctx, path); err != nil {
		return library{}, err
	}
	c, err := collection.Open(ctx, path, settings)
	return library{c}, err
}

// followLinks returns where a symbolic link leads, even if nothing is there, as between takeOver's renamings.
func followLinks(path string) string {
	for range 40 { // or it is a loop, which opening reports
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}

// takeOver replaces a file that holds an lsh.Index of layouts by a collection of them, and keeps
// the file as path.old. The file moves only once the collection is whole, so after an
// interruption the next start either begins again or has only the last renaming to do.
func takeOver(ctx context.Context, path string) error {
	draft, kept := path+".importing", path+".old"
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		if exists(kept) {
			return fmt.Errorf("%s is to be kept as %s, which exists; move that away", path, kept)
		}
		if err := importLayouts(ctx, draft, path); err != nil {
			return err
		}
		if err := rename(path, kept); err != nil {
			return err
		}
	}
	if !exists(path) && exists(draft) && exists(kept) {
		return rename(draft, path)
	}
	return nil
}

// importLayouts makes the collection in dir hold just what the file does.
func importLayouts(ctx context.Context, dir, file string) (err error) {
	index, mapping, err := marginal.Open[*lsh.Index](file)
	if err != nil {
		return err
	}
	defer mapping.Close()
	if index.Dim() != settings.Dim || index.Metric() != settings.Metric {
		return fmt.Errorf("%s is an index of something else", file)
	}
	ids, err := index.IDs()
	if err != nil {
		return err
	}
	c, err := collection.Open(ctx, dir, settings)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	var stale []string // the file may have changed since an interrupted attempt
	for item, err := range c.Items(ctx) {
		if err != nil {
			return err
		}
		stale = append(stale, item.Key)
	}
	_, err = c.Delete(ctx, stale...)
	for some := range slices.Chunk(ids, 10_000) {
		layouts, failure := index.Rows(ctx, some...)
		if err = cmp.Or(err, failure); err != nil {
			return err
		}
		items := make([]collection.Item, len(some))
		for i, id := range some {
			items[i] = layoutItem(id, layouts.(marginal.Dense).Row(i))
		}
		err = c.Put(ctx, items...)
	}
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// rename returns once the new name would survive a power cut.
func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil || runtime.GOOS == "windows" { // which cannot sync a directory
		return err
	}
	dir, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
