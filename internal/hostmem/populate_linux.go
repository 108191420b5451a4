package hostmem

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Populate asks at once for the pages of a block that is about to be written, which costs less than a fault for each.
func Populate(block []byte) {
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(block))) % uintptr(unix.Getpagesize()))
	if skip < len(block) {
		unix.Madvise(block[skip:], unix.MADV_POPULATE_WRITE)
	}
}
