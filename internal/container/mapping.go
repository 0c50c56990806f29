package container

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"runtime/debug"
	"sync/atomic"
	"unsafe"
)

// A Mapping is a file in memory, whose pages the system reads when they are used.
type Mapping struct {
	Name string // if not empty, errors about the file begin with it

	data   []byte
	copied bool         // data were read instead
	users  atomic.Int64 // a reference count; the mapping holds one until it is closed
	closed atomic.Bool
}

// MaxCopiedSize is the size up to which reading a file costs less than mapping and unmapping it.
const MaxCopiedSize = 64 << 10

// Map maps a file and reads its directory. Each array's Blocks check it on first use.
func Map(file *os.File) (*Record, *Mapping, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	record, arrays, offset, err := readDirectory(file)
	if err != nil {
		return nil, nil, err
	}
	if offset > info.Size() {
		return nil, nil, errTruncated
	}
	if offset > math.MaxInt {
		return nil, nil, fmt.Errorf("%d bytes do not fit in this system's address space", offset)
	}
	m := &Mapping{copied: !canMap || offset <= MaxCopiedSize}
	if m.copied {
		m.data = alignedBytes(int(offset))
		_, err = file.ReadAt(m.data, 0)
	} else {
		m.data, err = mapFile(file, int(offset))
	}
	if err != nil {
		return nil, nil, truncated(err)
	}
	m.users.Store(1)
	blocks := make([]Blocks, len(arrays))
	for i := range arrays {
		a := &arrays[i]
		blocks[i] = Blocks{array: a, file: m, checked: make([]atomic.Uint32, len(a.checksums)/4/32+1)}
		a.field.Data, a.field.Blocks = m.data[a.start:][:a.size:a.size], &blocks[i]
	}
	record.each(func(r *Record) { r.Source = m })
	return record, m, nil
}

// each calls f for r and all the records that it nests.
func (r *Record) each(f func(*Record)) {
	f(r)
	for _, field := range r.Fields {
		if field.Part != nil {
			field.Part.each(f)
		}
	}
}

// Check verifies all of a mapped field, with what it nests.
func (f Field) Check() error {
	if f.Part == nil {
		return f.Blocks.Check(0, len(f.Data))
	}
	for _, inner := range f.Part.Fields {
		if err := inner.Check(); err != nil {
			return err
		}
	}
	return nil
}

// Close unmaps the file, as soon as the calls of Use that are under way return.
func (m *Mapping) Close() error {
	if m.closed.Swap(true) {
		return fs.ErrClosed
	}
	return m.release()
}

func (m *Mapping) release() error {
	if m.users.Add(-1) > 0 || m.copied {
		return nil
	}
	return unmapFile(m.data)
}

// Hold keeps some files mapped until [Release], even if they are closed meanwhile. It fails if one already is.
func Hold(files []*Mapping) error {
	for i, m := range files {
		if !m.acquire() {
			Release(files[:i])
			return fmt.Errorf("the mapped %w", fs.ErrClosed)
		}
	}
	return nil
}

// Release ends a [Hold].
func Release(files []*Mapping) {
	for _, m := range files {
		_ = m.release() // only the caller of Close could act on a failure to unmap
	}
}

func (m *Mapping) acquire() bool {
	for {
		users := m.users.Load()
		if m.closed.Load() || users == 0 {
			return false
		}
		if m.users.CompareAndSwap(users, users+1) {
			return true
		}
	}
}

// Guard calls f, which may read on this goroutine some files that are held. If one has
// shrunk or its disk fails, that is an error and not a crash.
func Guard(files []*Mapping, f func() error) (err error) {
	defer func(before bool) {
		defer debug.SetPanicOnFault(before)
		cause := recover()
		if cause == nil {
			return
		}
		for _, m := range files {
			if m.holds(cause) || m.shrunk() {
				err = m.damage("the mapped file has been cut short or cannot be read")
				return
			}
		}
		panic(cause)
	}(debug.SetPanicOnFault(true))
	return f()
}

// Use is [Guard] under a [Hold] of m.
func (m *Mapping) Use(f func() error) error {
	files := []*Mapping{m}
	if err := Hold(files); err != nil {
		return err
	}
	defer Release(files)
	return Guard(files, f)
}

// damage returns the error for a fault in the file. A nil m is of one that was not mapped.
func (m *Mapping) damage(fault string) error {
	if m != nil && m.Name != "" {
		fault = m.Name + ": " + fault
	}
	return FormatError(fault)
}

// holds reports whether a panic is a fault at an address of the mapping.
func (m *Mapping) holds(cause any) bool {
	fault, ok := cause.(interface{ Addr() uintptr })
	return ok && fault.Addr()-uintptr(unsafe.Pointer(&m.data[0])) < uintptr(len(m.data))
}

// shrunk reports whether the end of the mapping can no longer be read. It tells where
// a fault comes without its address, as under emulation.
func (m *Mapping) shrunk() (faults bool) {
	defer func() { faults = recover() != nil }()
	checksum(m.data[len(m.data)-1:])
	return false
}

// Blocks remembers which blocks of a mapped array have matched their checksums.
type Blocks struct {
	*array
	file    *Mapping
	checked []atomic.Uint32 // a bit a block
}

// maxRandomRead is the longest range that counts as a random access. Only its blocks are
// prefetched, since the kernel's readahead would read up to megabytes around each.
const maxRandomRead = 4 * blockSize

// Check verifies the bytes from lo up to hi. A nil b is of an array that needs no check.
func (b *Blocks) Check(lo, hi int) error {
	if b == nil {
		return nil
	}
	for block := lo / blockSize; block*blockSize < hi; block++ {
		word, bit := &b.checked[block/32], uint32(1)<<(block%32)
		if word.Load()&bit == 0 {
			if hi-lo < b.size && hi-lo <= maxRandomRead && !b.file.copied {
				prefetch(b.file.data, int(b.start)+block*blockSize, int(b.start)+min((block+1)*blockSize, b.size))
			}
			if block == 0 && b.checkPadding(b.file.data[:b.start]) != nil || b.check(block, b.field.Data[block*blockSize:]) != nil {
				return b.file.damage(b.damaged().Error())
			}
			word.Or(bit)
		}
	}
	return nil
}
