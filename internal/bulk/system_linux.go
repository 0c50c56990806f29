package bulk

import (
	"os"

	"golang.org/x/sys/unix"
)

// reserve allots blocks for a part of f at once. If it fails, they are allotted as usual.
func reserve(f *os.File, offset, n int64) {
	_ = unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE, offset, n)
}

// startWriting sends a part of f to the disk. It does not wait, so any failure is left for Sync to report.
func startWriting(f *os.File, offset, n int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, n, unix.SYNC_FILE_RANGE_WRITE)
}

// isCached reports whether the byte at offset is known to be in memory.
func isCached(f *os.File, offset int64) bool {
	n, _ := unix.Preadv2(int(f.Fd()), [][]byte{{0}}, offset, unix.RWF_NOWAIT)
	return n == 1
}
