package hostmem

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

func allocPages(size int) ([]byte, error) {
	address, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_COMMIT|windows.MEM_RESERVE, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	return bytesAt(address, size), nil
}

func freePages(pages []byte) { windows.VirtualFree(addressOf(pages), 0, windows.MEM_RELEASE) }

// mapGranularity is what a mapping's offset must be a multiple of.
func mapGranularity() int { return 64 << 10 }

func mapFile(f *os.File, offset int64, size int) ([]byte, error) {
	section, err := windows.CreateFileMapping(windows.Handle(f.Fd()), nil, windows.PAGE_WRITECOPY, 0, 0, nil)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(section) // The view keeps the section alive.
	address, err := windows.MapViewOfFile(section, windows.FILE_MAP_COPY, uint32(offset>>32), uint32(offset), uintptr(size))
	if err != nil {
		return nil, err
	}
	return bytesAt(address, size), nil
}

func unmapFile(pages []byte) { windows.UnmapViewOfFile(addressOf(pages)) }

// evictPages relies on VirtualUnlock removing unlocked pages from the working set.
func evictPages(pages []byte) { windows.VirtualUnlock(addressOf(pages), uintptr(len(pages))) }

func bytesAt(address uintptr, size int) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
}

func addressOf(pages []byte) uintptr { return uintptr(unsafe.Pointer(&pages[0])) }
