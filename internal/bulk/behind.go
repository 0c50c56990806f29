package bulk

import (
	"io"
	"os"
)

// WriteBehind returns a writer to a new file that will be synced. The disk takes each piece
// while the next is copied, so Sync has little left to wait for.
//
// It is not for a file that the caller may leave unsynced. It reserves blocks, and ext4 then
// no longer writes the data out before a rename, which a crash would leave as zeros.
func WriteBehind(f *os.File) io.Writer { return &behind{file: f} }

type behind struct {
	file    *os.File
	written int64
}

func (b *behind) Write(data []byte) (done int, err error) {
	const piece = hugePage
	if len(data) > piece {
		reserve(b.file, b.written, int64(len(data)))
	}
	for done < len(data) && err == nil {
		var n int
		n, err = b.file.Write(data[done:][:min(len(data)-done, piece-int(b.written%piece))])
		done += n
		if b.written += int64(n); err == nil && b.written%piece == 0 {
			startWriting(b.file, b.written-piece, piece)
		}
	}
	return done, err
}
