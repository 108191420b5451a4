package hub

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/ingot/ingot/internal/atomicfile"
)

// A cache is one repository's part of Hugging Face's cache:
//
//	.locks/models--owner--name/<etag>.lock   held while that blob is fetched
//	models--owner--name/
//		blobs/<etag>                 a file's contents, named by their hash
//		blobs/<etag>.incomplete      a download to resume
//		snapshots/<commit>/<file>    a relative link to the blob
//		refs/<revision>              the commit that a branch or tag last named
//		.no_exist/<commit>/<file>    empty: the commit has no such file
type cache struct{ root, folder string }

func newCache(root, model string) cache {
	return cache{root, "models--" + strings.ReplaceAll(model, "/", "--")}
}

func (c cache) path(parts ...string) string {
	return filepath.Join(c.root, c.folder, filepath.Join(parts...))
}

func (c cache) blob(etag string) string         { return c.path("blobs", etag) }
func (c cache) file(commit, name string) string { return c.path("snapshots", commit, name) }

// commit returns the commit that revision last named, or "" if none of it is cached.
func (c cache) commit(revision string) string {
	commit := revision
	if !isCommit(commit) {
		commit = readLine(c.path("refs", revision))
	}
	if !isCommit(commit) || !isDir(c.path("snapshots", commit)) {
		return ""
	}
	return commit
}

// setRef records what revision names. It does its best: the files are usable without it.
func (c cache) setRef(revision, commit string) {
	if path := c.path("refs", revision); revision != commit && readLine(path) != commit {
		writeSmall(path, commit)
	}
}

func (c cache) isAbsent(commit, name string) bool { return isFile(c.path(".no_exist", commit, name)) }
func (c cache) setAbsent(commit, name string)     { writeSmall(c.path(".no_exist", commit, name), "") }

// lock readies the cache for a blob and waits until no other process or
// goroutine is fetching it. The system drops the lock if the process dies.
func (c cache) lock(ctx context.Context, etag string) (unlock func(), err error) {
	locks := filepath.Join(c.root, ".locks", c.folder)
	for _, dir := range []string{locks, c.path("blobs"), c.path("snapshots")} {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, err
		}
	}
	// Backup tools skip a folder with this tag: https://bford.info/cachedir/.
	if tag := filepath.Join(c.root, "CACHEDIR.TAG"); !isFile(tag) {
		writeSmall(tag, "Signature: 8a477f597d28d172789f06886806bc55\n")
	}
	lock := flock.New(filepath.Join(locks, etag+".lock"), flock.SetPermissions(0o664))
	_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
	// Some network file systems have no locks. The checksum still keeps a bad file out.
	if err != nil && !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.ENOLCK) {
		return nil, err
	}
	return func() { lock.Close() }, nil
}

// link makes a blob appear at path in a snapshot. Where links do not work, as
// on Windows without developer mode, a fresh blob is moved there and one that
// other snapshots may use is copied.
func (c cache) link(etag, path string, fresh bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if isFile(path) {
		return nil // A link that had lost its blob has it back.
	}
	os.Remove(path)
	blob := c.blob(etag)
	target, err := filepath.Rel(filepath.Dir(path), blob)
	if err == nil && os.Symlink(target, path) == nil && isFile(path) {
		return nil
	}
	if fresh && os.Rename(blob, path) == nil {
		return nil
	}
	source, err := os.Open(blob)
	if err != nil {
		return err
	}
	defer source.Close()
	os.Remove(path) // A link that was made but does not work would be followed.
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
}

func writeSmall(path, contents string) {
	if os.MkdirAll(filepath.Dir(path), 0o777) == nil {
		atomicfile.WriteBytes(path, []byte(contents))
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isReadOnly(err error) bool {
	var file *fs.PathError // A firewall can deny permission too.
	return errors.As(err, &file) && (errors.Is(file, fs.ErrPermission) || errors.Is(file, syscall.EROFS))
}

func isCommit(s string) bool { return isHex(s, 40) }

func isHex(s string, digits int) bool {
	return len(s) == digits && strings.Trim(s, "0123456789abcdef") == ""
}
