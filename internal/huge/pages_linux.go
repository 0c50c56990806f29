package huge

import (
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// advise is only a hint, so a kernel without transparent huge pages may refuse it.
func advise(pages []byte) { _ = unix.Madvise(pages, unix.MADV_HUGEPAGE) }

// lazyZeros returns n zeros, of several huge pages, without waiting for page faults.
//
// When make reuses addresses it clears them all, on one core and deaf to any context.
// Where the pages are no longer in memory, that takes a second a gigabyte. Pages that
// are given back to the kernel read as zeros instead, so the faults fall to the loops
// that fill the array, and are for huge pages.
func lazyZeros(n int) []byte {
	const mostCleared = 256 << 20 // clearing pages that are in memory is faster than a fault
	bytes := uncleared(n)
	lo, hi := aligned(bytes, os.Getpagesize())
	clear(bytes[:lo])
	clear(bytes[hi:])
	flags, cleared := make([]byte, pageSize/os.Getpagesize()), 0
	for rest := bytes[lo:hi]; len(rest) > 0; {
		page := rest[:min(pageSize-int(uintptr(unsafe.Pointer(&rest[0]))%pageSize), len(rest))]
		rest = rest[len(page):]
		// Locked memory cannot be given back.
		if cleared < mostCleared && inMemory(page, flags[:len(page)/os.Getpagesize()]) || unix.Madvise(page, unix.MADV_DONTNEED) != nil {
			Clear(page)
			cleared += pageSize
		}
	}
	return bytes
}

// inMemory reports whether all of some pages are known to be. It needs a flag for each.
func inMemory(pages, flags []byte) bool {
	_, _, err := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&pages[0])), uintptr(len(pages)), uintptr(unsafe.Pointer(&flags[0])))
	return err == 0 && !slices.ContainsFunc(flags, func(flag byte) bool { return flag&1 == 0 })
}
