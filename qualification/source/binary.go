package source

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/ingot/ingot/qualification/receipt"
)

// linked is the digest that the linker sets, by the flag that the command stamp prints.
var linked string

// Describe returns what the running binary knows of itself. If no digest was
// linked in and files is not nil, the caller vouches that they are its source.
func Describe(files fs.FS) (s receipt.Source, err error) {
	s = thisBinary()
	s.Modules = maps.Clone(s.Modules)
	if files != nil && s.Binding != receipt.Linked {
		s.Bound, s.Binding = true, receipt.Files
		s.Digest, err = Digest(files)
	}
	return s, err
}

var thisBinary = sync.OnceValue(func() receipt.Source {
	build, _ := debug.ReadBuildInfo()
	s := describe(build, linked)
	s.Executable = hashExecutable()
	return s
})

// describe takes only the settings that it names, since others hold the builder's folders.
func describe(build *debug.BuildInfo, digest string) receipt.Source {
	if build == nil {
		build = new(debug.BuildInfo)
	}
	s := receipt.Source{Module: build.Main.Path, Sum: build.Main.Sum, Digest: digest, Go: runtime.Version()}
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
	versions := map[string]string{}
	for _, module := range append([]*debug.Module{&build.Main}, build.Deps...) {
		switch {
		case module.Replace != nil && isOutside(module.Replace.Path):
			versions[module.Path] = receipt.Outside
		case module.Replace != nil:
			versions[module.Path] = module.Replace.Version
		case module.Path != "":
			versions[module.Path] = module.Version
		}
	}
	if len(versions) > 0 {
		s.Modules = versions
	}
	switch {
	case digest != "":
		s.Binding = receipt.Linked
	case s.Commit != "" && !s.Dirty:
		s.Binding = receipt.Commit
	case s.Sum != "":
		s.Binding = receipt.Module
	}
	s.Bound = s.Binding != ""
	return s
}

// isOutside reports whether the target of a replace directive is a folder that may lie beyond the checkout.
func isOutside(target string) bool { return !filepath.IsLocal(target) }

func hashExecutable() string {
	f, err := os.Open("/proc/self/exe") // It is what runs, even after an upgrade has replaced the file.
	if path, unknown := os.Executable(); err != nil && unknown == nil {
		f, err = os.Open(path)
	}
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
