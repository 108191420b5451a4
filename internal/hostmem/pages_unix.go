//go:build unix

package hostmem

import (
	"os"

	"golang.org/x/sys/unix"
)

func allocPages(size int) ([]byte, error) {
	pages, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		adviseHuge(pages)
	}
	return pages, err
}

func freePages(pages []byte) { unix.Munmap(pages) }

// mapGranularity is what a mapping's offset must be a multiple of. Any more would
// make neighbouring mappings overlap, and their shared pages count twice as resident.
func mapGranularity() int { return os.Getpagesize() }

func mapFile(f *os.File, offset int64, size int) ([]byte, error) {
	return unix.Mmap(int(f.Fd()), offset, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE)
}

func unmapFile(pages []byte) { unix.Munmap(pages) }

func evictPages(pages []byte) { unix.Madvise(pages, unix.MADV_DONTNEED) }
