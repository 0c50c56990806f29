//go:build unix

package container

import (
	"os"

	"golang.org/x/sys/unix"
)

const canMap = true

func mapFile(file *os.File, size int) ([]byte, error) {
	data, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED)
	return data, os.NewSyscallError("mmap", err)
}

// prefetch starts to read the bytes of a mapping from lo up to hi.
func prefetch(data []byte, lo, hi int) {
	_ = unix.Madvise(data[lo-lo%os.Getpagesize():hi], unix.MADV_WILLNEED) // only a hint
}

func unmapFile(data []byte) error { return os.NewSyscallError("munmap", unix.Munmap(data)) }
