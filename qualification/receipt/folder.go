package receipt

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// A File is one of a folder's JSON files: a receipt, or why it is none.
type File struct {
	Name    string
	Receipt *Receipt
	Err     error
}

// ReadFolder reads the files named *.json in and below a folder, in the order of
// their names. Hidden folders are left out. A receipt with a signature that does
// not hold is refused, as are those that [Read] refuses.
func ReadFolder(folder fs.FS) (files []File, err error) {
	err = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && strings.EqualFold(path.Ext(name), ".json"):
			r, err := readMember(folder, name)
			if err != nil {
				r, err = nil, oneLine{err}
			}
			files = append(files, File{name, r, err})
		}
		return nil
	})
	return files, err
}

func readMember(folder fs.FS, name string) (*Receipt, error) {
	if info, err := fs.Stat(folder, name); err == nil && !info.Mode().IsRegular() { // Opening a pipe would wait for ever.
		return nil, fmt.Errorf("%w: it is not a plain file", ErrNotReceipt)
	}
	f, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	r, err := Read(f)
	if err == nil {
		_, err = r.Signers()
	}
	return r, errors.Join(err, f.Close())
}
