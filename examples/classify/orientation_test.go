package main

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/jpeg"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// photograph is a JPEG of six grey squares, abc above def, with an orientation.
func photograph(t *testing.T, order binary.AppendByteOrder, orientation uint16) []byte {
	picture := image.NewGray(image.Rect(0, 0, 24, 16))
	for i := range picture.Pix {
		picture.Pix[i] = byte(20 + 40*(i%24/8+3*(i/24/8)))
	}
	var plain bytes.Buffer
	if err := jpeg.Encode(&plain, picture, nil); err != nil {
		t.Fatal(err)
	}
	tiff := order.AppendUint32(order.AppendUint16([]byte("II"), 42), 8)
	if order == binary.BigEndian {
		copy(tiff, "MM")
	}
	tiff = order.AppendUint16(tiff, 2)
	for _, entry := range [][2]uint16{{0x0103, 6}, {0x0112, orientation}} {
		tiff = order.AppendUint32(order.AppendUint16(order.AppendUint16(tiff, entry[0]), 3), 1)
		tiff = append(order.AppendUint16(tiff, entry[1]), 0, 0)
	}
	segments := append([]byte("\xff\xd8\xff\xfe\x00\x04hi\xff\xe1\x00"), byte(8+len(tiff)))
	return slices.Concat(segments, []byte("Exif\x00\x00"), tiff, plain.Bytes()[2:])
}

// The answers are those of Pillow's exif_transpose.
func TestAPhotographIsTurnedAsItsCameraSays(t *testing.T) {
	path := filepath.Join(t.TempDir(), "photo.jpg")
	for orientation, want := range []string{"abc/def/", "abc/def/", "cba/fed/", "fed/cba/", "def/abc/", "ad/be/cf/", "da/eb/fc/", "fc/eb/da/", "cf/be/ad/", "abc/def/"} {
		for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
			if err := os.WriteFile(path, photograph(t, order, uint16(orientation)), 0o666); err != nil {
				t.Fatal(err)
			}
			picture, err := decode(path)
			if err != nil {
				t.Fatal(err)
			}
			var got []byte
			for y := 4; y < picture.Rect.Dy(); y += 8 {
				for x := 4; x < picture.Rect.Dx(); x += 8 {
					got = append(got, 'a'+picture.RGBAAt(x, y).R/40)
				}
				got = append(got, '/')
			}
			if string(got) != want {
				t.Errorf("orientation %d in %v gives %s, want %s", orientation, order, got, want)
			}
		}
	}
}

func TestDamagedEXIFStillGivesAnOrientation(t *testing.T) {
	file := photograph(t, binary.BigEndian, 6)
	for i := range 64 {
		for _, damaged := range [][]byte{file[:i], slices.Concat(file[:i], []byte{0xff}, file[i+1:]), slices.Concat(file[:i], []byte{0}, file[i+1:])} {
			if got := orientation(damaged); got != 1 && got != 6 {
				t.Errorf("with byte %d damaged, it is %d", i, got)
			}
		}
	}
}
