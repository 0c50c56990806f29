package source

import (
	"compress/bzip2"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// extension returns a file's extension in lower case, looking past a final .gz or .bz2.
func extension(name string) string {
	return filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".bz2"))
}

func openPath(name string) (fs.File, error) { return os.Open(name) }

// ReadFile passes the file at path to read, unpacked if its name ends in .gz or .bz2.
func ReadFile[T any](path string, read func(io.Reader) (T, error)) (T, error) {
	return readFile(openPath, path, read)
}

// readFile opens a file, unpacks it if its name ends in .gz or .bz2, and passes it to read.
func readFile[T any](open func(string) (fs.File, error), name string, read func(io.Reader) (T, error)) (result T, err error) {
	file, err := open(name)
	if err != nil {
		return result, err
	}
	defer file.Close()
	var r io.Reader = file
	switch strings.ToLower(filepath.Ext(name)) {
	case ".gz":
		r, err = gzip.NewReader(file)
	case ".bz2":
		r = bzip2.NewReader(file)
	}
	if err == nil {
		result, err = read(r)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, r) // gzip tests its checksum only at the end
	}
	if err != nil {
		return result, fmt.Errorf("%s: %w", name, err)
	}
	return result, nil
}
