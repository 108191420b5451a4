package selection

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ingot/ingot/internal/atomicfile"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/qualification/internal/switches"
	"github.com/ingot/ingot/qualification/source"
	"github.com/ingot/ingot/tensor"
)

// shelfLife limits the harm of a timing taken on a busy machine, and of an update that no version shows.
const shelfLife = 7 * 24 * time.Hour

const entrySuffix = ".verdict"

// A cache is a folder with a file for each verdict, or empty for none. What
// cannot be read from it is worked out again.
type cache string

func newCache(root string) cache {
	if root = cmp.Or(root, gpu.DefaultCacheDir()); root == "off" {
		return ""
	}
	return cache(filepath.Join(root, "selection"))
}

type entry struct {
	Verdict verdict
	Sum     string // Of the file's name and the verdict.
}

func sum(parts ...any) string {
	text, _ := json.Marshal(parts) // They are plain data.
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// name stands for all that a verdict depends on. The LUID is left out, since it changes at every boot.
func name(d tensor.DeviceInfo) (string, error) {
	binary, _ := source.Describe(nil)
	if binary.Executable == "" {
		return "", errors.New("this program cannot read its own file, to tell one build from another")
	}
	settings, err := switches.Values()
	return sum(binary.Executable, d, d.Card.UUID, d.Card.PCI, settings, kernelVersions()) + entrySuffix, err
}

// kernelVersions has what Linux says of itself and of its GPU modules. CUDA's own version stays the same across driver releases.
func kernelVersions() map[string]string {
	versions := map[string]string{}
	for name, path := range map[string]string{
		"linux": "/proc/sys/kernel/osrelease", "nvidia": "/sys/module/nvidia/version", "amdgpu": "/sys/module/amdgpu/version",
	} {
		if text, err := os.ReadFile(path); err == nil {
			versions[name] = strings.TrimSpace(string(text))
		}
	}
	return versions
}

func (c cache) load(d tensor.DeviceInfo) (verdict, bool) {
	if c == "" {
		return verdict{}, false
	}
	file, err := name(d)
	path := filepath.Join(string(c), file)
	if info, statErr := os.Stat(path); err != nil || statErr != nil || stale(info) {
		return verdict{}, false
	}
	var e entry
	text, _ := os.ReadFile(path)
	err = json.Unmarshal(text, &e)
	return e.Verdict, err == nil && e.Sum == sum(file, e.Verdict)
}

func stale(info fs.FileInfo) bool {
	return !info.Mode().IsRegular() || info.Size() > 64<<10 || time.Since(info.ModTime()).Abs() > shelfLife
}

// store keeps a pass or a wrong answer. An error, a crash or a hang may come of
// a busy card, so it only removes what was known.
func (c cache) store(d tensor.DeviceInfo, v verdict) error {
	if c == "" {
		return nil
	}
	file, err := name(d)
	if err != nil {
		return err
	}
	path := filepath.Join(string(c), file)
	if v.Problem.Cause != "" && v.Problem.Cause != Wrong {
		os.Remove(path)
		return nil
	}
	if err := os.MkdirAll(string(c), 0o777); err != nil {
		return err
	}
	c.prune()
	text, err := json.Marshal(entry{v, sum(file, v)})
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, text)
}

func (c cache) prune() {
	files, _ := os.ReadDir(string(c))
	for _, file := range files {
		if info, err := file.Info(); err == nil && strings.HasSuffix(file.Name(), entrySuffix) && stale(info) {
			os.Remove(filepath.Join(string(c), file.Name()))
		}
	}
}
