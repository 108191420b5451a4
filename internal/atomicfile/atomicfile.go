// Package atomicfile writes files that are either complete or absent.
package atomicfile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// follow returns the file that a write to path would reach, which need not exist.
// It cleans no path, since ".." after a linked folder is not that link's parent.
func follow(path string) (string, error) {
	file := path
	for range 40 { // Linux's limit.
		target, err := os.Readlink(file)
		if err != nil {
			return file, nil
		}
		if folder, _ := filepath.Split(file); !filepath.IsAbs(target) {
			target = folder + target
		}
		file = target
	}
	return "", &os.PathError{Op: "replace", Path: path, Err: errors.New("its symbolic links form a loop; remove one")}
}

// Write replaces the file at path with what fill writes. A reader sees the old
// contents or the new, never a part; on any error the old file stays. The new
// file keeps the permissions of the one it replaces. Anything but a plain file is
// refused, since a rename would put one in place of a device or a pipe.
// A symbolic link is followed, and stays. What killed processes left in the folder is removed.
func Write(path string, fill func(io.Writer) error) (err error) {
	old, _ := os.Stat(path)
	if old != nil && !old.Mode().IsRegular() {
		return &os.PathError{Op: "replace", Path: path, Err: errors.New("it is a folder, a device or a pipe; name a plain file")}
	}
	file, err := follow(path)
	if err != nil {
		return err
	}
	folder, _ := filepath.Split(file)
	sweep(folder)
	temp := folder + prefix + rand.Text() + suffix
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return &os.PathError{Op: "create", Path: path, Err: errors.Unwrap(err)}
	}
	renamed := false
	defer func() {
		if !renamed {
			f.Close()
			os.Remove(temp)
		}
		if failure, ok := errors.AsType[*os.PathError](err); ok && failure.Path == temp {
			failure.Path = path // The caller knows no other.
		}
	}()
	if old != nil {
		f.Chmod(old.Mode().Perm()) // Some file systems have no permissions.
	}
	w := bufio.NewWriter(f)
	if err := fill(w); err != nil {
		return err
	}
	if err := cmp.Or(w.Flush(), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp, file); err != nil {
		return err
	}
	renamed = true
	// Syncing the folder makes the rename survive a power cut, where the system allows it.
	if d, err := os.Open(folder + "."); err == nil {
		d.Sync()
		d.Close()
	}
	return nil
}

// WriteBytes is Write for contents already in memory.
func WriteBytes(path string, data []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
