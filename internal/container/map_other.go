//go:build !unix

package container

import (
	"errors"
	"os"
)

const canMap = false

func mapFile(*os.File, int) ([]byte, error) { return nil, errors.ErrUnsupported }

func prefetch([]byte, int, int) {}

func unmapFile([]byte) error { return nil }
