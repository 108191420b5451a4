package main

import (
	"bytes"
	"encoding/binary"
	"image"
)

// orientation returns the EXIF orientation of a JPEG file, from 1 to 8. A camera stores
// the pixels as its sensor lay, and says with this how to turn them. 1 is upright.
func orientation(file []byte) int {
	const exif, scan = 0xe1, 0xda
	// After the file's first marker, each segment has one of its own and then its length.
	for rest := file[min(2, len(file)):]; len(rest) >= 4 && rest[0] == 0xff && rest[1] != scan; {
		if rest[1] == 0xff { // Padding.
			rest = rest[1:]
			continue
		}
		end := min(2+max(int(binary.BigEndian.Uint16(rest[2:])), 2), len(rest))
		if tiff, found := bytes.CutPrefix(rest[4:end], []byte("Exif\x00\x00")); found && rest[1] == exif {
			return taggedOrientation(tiff)
		}
		rest = rest[end:]
	}
	return 1
}

// taggedOrientation looks in the first directory of TIFF data, whose entries are a tag, a type, a count and a value.
func taggedOrientation(tiff []byte) int {
	const tag, entrySize = 0x0112, 12
	if len(tiff) < 8 {
		return 1
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	start := order.Uint32(tiff[4:])
	if start > uint32(len(tiff)-2) {
		return 1
	}
	entries := tiff[start+2:]
	for i := range min(int(order.Uint16(tiff[start:])), len(entries)/entrySize) {
		entry := entries[i*entrySize:]
		if value := int(order.Uint16(entry[8:])); order.Uint16(entry) == tag && value >= 1 && value <= 8 {
			return value
		}
	}
	return 1
}

// upright returns a stored picture as it is meant to be seen.
func upright(stored image.Image, orientation int) *image.RGBA {
	bounds := stored.Bounds()
	width, height, transposed := bounds.Dx(), bounds.Dy(), orientation >= 5
	if transposed {
		width, height = height, width
	}
	seen := image.NewRGBA(image.Rect(0, 0, width, height))
	for row := range bounds.Dy() {
		for column := range bounds.Dx() {
			x, y := column, row
			if transposed {
				x, y = y, x
			}
			if turn := orientation % 4; turn == 2 || turn == 3 {
				x = width - 1 - x
			}
			if turn := orientation % 4; turn == 3 || turn == 0 {
				y = height - 1 - y
			}
			seen.Set(x, y, stored.At(bounds.Min.X+column, bounds.Min.Y+row))
		}
	}
	return seen
}
