//go:build unix && !linux

package container

import (
	"errors"
	"os"
)

func readACL(string) (acl, error) { return nil, nil }

func writeACL(*os.File, acl) error { return errors.ErrUnsupported }

func removeACL(*os.File) error { return nil }
