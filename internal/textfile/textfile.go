// Package textfile reads the text files that come with a model, as people have
// saved them, and says what is wrong with one in the file's terms rather than Go's.
// Its errors leave the file's name to the caller.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// maxSize is several times the largest tokenizer.json in common use.
const maxSize = 256 << 20

// Read returns a file's text as UTF-8 without a byte-order mark, or says what was saved in its place.
func Read(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxSize {
		return nil, fmt.Errorf("the file is over the limit of %d MiB; check that it is the right one", maxSize>>20)
	}
	text := bytes.TrimPrefix(FromUTF16(data), []byte("\ufeff"))
	switch what, next := Placeholder(text); {
	case what != "":
		return nil, fmt.Errorf("this is %s, not the file; %s", what, next)
	case len(bytes.TrimSpace(text)) == 0:
		return nil, errors.New("the file is empty; download it again")
	case !utf8.Valid(text):
		return nil, errors.New("the file is not UTF-8, or is cut short; save it as UTF-8, or download it again")
	}
	return text, nil
}

// FromUTF16 converts data that starts with UTF-16's byte-order mark, as
// PowerShell's > writes it, to UTF-8. It returns other data as it is.
func FromUTF16(data []byte) []byte {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(data) > 0 && len(data)%2 == 0 && order.Uint16(data) == 0xfeff {
			units := make([]uint16, len(data)/2-1)
			for i := range units {
				units[i] = order.Uint16(data[2+2*i:])
			}
			return []byte(string(utf16.Decode(units)))
		}
	}
	return data
}
