// Package output writes the files that the examples leave behind.
package output

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/marginal/marginal"
)

// Write creates a file in folder, fills it and returns its path. It never replaces
// a file: if the name a.png is taken it uses a-2.png, and so on.
func Write(folder, name string, fill func(io.Writer) error) (string, error) {
	path, extension := filepath.Join(folder, name), filepath.Ext(name)
	for n := 2; ; n++ {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			path = filepath.Join(folder, fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, extension), n, extension))
			continue
		}
		if err != nil {
			return "", err
		}
		if err := errors.Join(fill(file), file.Close()); err != nil {
			return "", errors.Join(err, os.Remove(path))
		}
		return path, nil
	}
}

// SaveModel is [Write] for a model or an index. It takes a free name and fills it in one
// step, so a program that is killed leaves no half of a model.
func SaveModel[M any](folder, name string, model M) (string, error) {
	path, err := Write(folder, name, func(io.Writer) error { return nil })
	if err != nil {
		return "", err
	}
	if err := marginal.SaveFile(path, model); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return path, nil
}
