package receipt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// A File is one of a folder's JSON files: a receipt, or why it is none.
type File struct {
	Name    string
	Receipt *Receipt
	Err     error
}

// ReadFolder reads the files named *.json in and below a folder, in the order of
// their names. Hidden folders are left out, and one that several links lead to is read once.
// A receipt with a signature that does not hold is refused, as are those that [Read] refuses.
func ReadFolder(folder fs.FS) (files []File, err error) {
	var (
		entered []fs.FileInfo
		visit   fs.WalkDirFunc
	)
	visit = func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		switch info, _ := fs.Stat(folder, name); {
		case entry.IsDir():
			if name != "." && strings.HasPrefix(path.Base(name), ".") || slices.ContainsFunc(entered, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
				return fs.SkipDir
			}
			entered = append(entered, info)
		case os.SameFile(info, info) && info.IsDir(): // A link, in a file system in which a cycle would show.
			return fs.WalkDir(folder, name, visit)
		case strings.EqualFold(path.Ext(name), ".json") && !strings.HasPrefix(entry.Name(), "._"): // macOS keeps attributes in those.
			r, err := readMember(folder, name)
			if err != nil {
				r, err = nil, oneLine{err}
			}
			files = append(files, File{name, r, err})
		}
		return nil
	}
	err = fs.WalkDir(folder, ".", visit)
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
