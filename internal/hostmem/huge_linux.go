package hostmem

import "golang.org/x/sys/unix"

// adviseHuge asks for 2 MiB pages, which take 512 times fewer faults to fill.
func adviseHuge(pages []byte) {
	if len(pages) >= 2<<20 {
		unix.Madvise(pages, unix.MADV_HUGEPAGE)
	}
}
