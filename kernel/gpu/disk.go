package gpu

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ingot/ingot/internal/atomicfile"
	"github.com/ingot/ingot/kernel/hal"
)

const (
	cacheOff = "off"
	// cacheSuffix carries the version of the format: a file is the SHA-256 of
	// its own name and the payload, then the payload.
	cacheSuffix = ".kernel1"
)

// A diskCache keeps what drivers compile, for other processes. It only ever
// saves time, so its failures are logged and no more. It is safe for concurrent use.
type diskCache struct {
	dir      string // Empty if there is no cache.
	identity string
	limit    int64
	log      *slog.Logger
	warned   sync.Once // A folder that refuses one kernel tends to refuse thousands.

	mu       sync.Mutex
	headroom int64 // What can be stored before the folder has to be measured again.
}

// DefaultCacheDir returns the folder for which an empty [Options.CacheDir] stands, unless [SetDefaults] gave one.
func DefaultCacheDir() string {
	if dir := os.Getenv("INGOT_CACHE_DIR"); dir != "" {
		return dir
	}
	if dir, err := os.UserCacheDir(); err == nil {
		return filepath.Join(dir, "ingot")
	}
	return cacheOff
}

func (c *diskCache) init(o Options, identity string, log *slog.Logger) {
	c.identity, c.limit, c.log = identity, o.CacheBytes, log
	if o.CacheDir != cacheOff {
		c.dir = filepath.Join(o.CacheDir, "kernels")
	}
}

// name returns the file for a source. It hashes the rendered code rather than
// the IR, so that a change to a renderer cannot meet stale files.
func (c *diskCache) name(s *hal.Source) string {
	h := sha256.New()
	fmt.Fprintf(h, "%q %q %q %v %d ", c.identity, s.Format, s.Entry, s.Workgroup, s.ArgumentBytes)
	h.Write(s.Code)
	return fmt.Sprintf("%x%s", h.Sum(nil), cacheSuffix)
}

func checksum(name string, payload []byte) []byte {
	h := sha256.New()
	h.Write([]byte(name))
	h.Write(payload)
	return h.Sum(nil)
}

// load returns what was stored under name, or nil.
func (c *diskCache) load(name string) []byte {
	if c.dir == "" {
		return nil
	}
	path := filepath.Join(c.dir, name)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	if len(data) <= sha256.Size || !bytes.Equal(data[:sha256.Size], checksum(name, data[sha256.Size:])) {
		c.log.Warn("a cached kernel is damaged, and will be compiled again", "path", path)
		return nil
	}
	return data[sha256.Size:]
}

func (c *diskCache) store(name string, payload []byte) {
	if c.dir == "" || len(payload) == 0 {
		return
	}
	data := append(checksum(name, payload), payload...)
	err := os.MkdirAll(c.dir, 0o700) // What is found here gets run.
	if err == nil {
		err = atomicfile.WriteBytes(filepath.Join(c.dir, name), data)
	}
	if err != nil {
		c.warned.Do(func() { c.log.Warn("a kernel cannot be cached", "error", err) })
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.headroom -= int64(len(data)); c.headroom < 0 {
		c.headroom = c.limit - c.prune()
	}
}

// prune removes the oldest files until the rest are within the limit, and returns their size.
func (c *diskCache) prune() (total int64) {
	entries, _ := os.ReadDir(c.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), cacheSuffix) {
			files, total = append(files, info), total+info.Size()
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, f := range files {
		if total > c.limit && os.Remove(filepath.Join(c.dir, f.Name())) == nil {
			total -= f.Size()
		}
	}
	return total
}
