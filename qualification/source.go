package qualification

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// A Source identifies the binary that ran, and what it was built from.
type Source struct {
	// Bound says that the source can be identified: there is a digest, or a
	// commit with no changes. scripts/qualify builds such a binary; go run does not.
	Bound  bool   `json:"bound"`
	Commit string `json:"commit,omitempty"`
	Dirty  bool   `json:"dirty"`
	// Digest is a hash of the source files, which leaves out documents and receipts.
	Digest     string            `json:"digest,omitempty"`
	Tags       string            `json:"tags"`
	Go         string            `json:"go"`
	Modules    map[string]string `json:"modules"`              // Versions by path.
	Executable string            `json:"executable,omitempty"` // A hash of the file, if it can be read.
}

// sourceDigest is set by the linker: see scripts/qualify.
var sourceDigest string

func thisSource() Source {
	s := readSource()
	s.Modules = maps.Clone(s.Modules)
	return s
}

var readSource = sync.OnceValue(func() Source {
	build, _ := debug.ReadBuildInfo()
	s := describe(build, sourceDigest)
	s.Executable = hashExecutable()
	return s
})

// describe takes only the settings that it names, since others hold the builder's folders.
func describe(build *debug.BuildInfo, digest string) Source {
	s := Source{Digest: digest, Go: runtime.Version(), Modules: map[string]string{}}
	if build == nil {
		build = new(debug.BuildInfo)
	}
	for _, setting := range build.Settings {
		switch setting.Key {
		case "vcs.revision":
			s.Commit = setting.Value
		case "vcs.modified":
			s.Dirty = setting.Value == "true"
		case "-tags":
			s.Tags = setting.Value
		}
	}
	for _, module := range append([]*debug.Module{&build.Main}, build.Deps...) {
		switch {
		case module.Replace != nil:
			s.Modules[module.Path] = module.Replace.Version
		case module.Path != "":
			s.Modules[module.Path] = module.Version
		}
	}
	s.Bound = s.Digest != "" || s.Commit != "" && !s.Dirty
	return s
}

func hashExecutable() string {
	path, err := os.Executable()
	if err != nil {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	h := sha256.New()
	if _, err := io.Copy(h, f); err != nil {
		return ""
	}
	return fmt.Sprintf("sha256:%x", h.Sum(nil))
}
