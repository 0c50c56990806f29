//go:build !unix

package container

import "os"

// CopyAccess gives f the permissions of old.
func CopyAccess(f *os.File, _ string, old os.FileInfo) error { return f.Chmod(old.Mode().Perm()) }
