package hostmem

import "golang.org/x/sys/unix"

// AdviseSparse says that a block will be written here and there. With huge
// pages, a few scattered writes would make all of it resident.
func AdviseSparse(block []byte) {
	if len(block) >= 2<<20 {
		unix.Madvise(block, unix.MADV_NOHUGEPAGE)
	}
}
