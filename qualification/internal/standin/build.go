package standin

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ingot/ingot/internal/atomicfile"
)

//go:embed engine prelude
var core embed.FS

// A recipe says how one vendor's stand-in is built.
type recipe struct {
	name     string
	sources  fs.FS    // Its .cpp files are compiled beside engine's, and include "../engine/engine.h".
	preludes []string // The files in prelude that its kernels need besides abi.h and kernel.h.
	flags    []string // For g++, such as the folder of the vendor's headers.
}

// files holds contents by slash-separated path.
type files map[string][]byte

// build returns the path of the stand-in's library, and compiles it unless the cache has it.
func (r recipe) build() (string, error) {
	cache, err := cacheFolder()
	if err != nil {
		return "", err
	}
	all, preludes := files{}, files{}
	for _, tree := range []fs.FS{core, r.sources} {
		if err := all.add(tree); err != nil {
			return "", err
		}
	}
	for _, name := range append([]string{"abi.h", "kernel.h"}, r.preludes...) {
		preludes[name] = all["prelude/"+name]
	}
	maps.DeleteFunc(all, func(name string, _ []byte) bool { return path.Dir(name) == "prelude" && name != "prelude/abi.h" })

	// Compiled kernels depend on the preludes alone, so they outlast changes to the rest.
	kernels := filepath.Join(cache, r.name+"-kernels-"+preludes.hash())
	if err := preludes.write(kernels); err != nil {
		return "", err
	}
	flags := slices.Concat([]string{
		"-std=c++17", "-O1", "-march=x86-64-v3", "-Wall", "-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-Bsymbolic,-z,defs",
		// These two would refuse to leave a fiber's stack.
		"-U_FORTIFY_SOURCE", "-fcf-protection=none",
		fmt.Sprintf("-DSTANDIN_KERNELS=%q", kernels),
	}, r.flags)
	library := filepath.Join(cache, r.name+"-"+all.hash(flags...)+".so")
	if _, err := os.Stat(library); err == nil {
		return library, nil
	}
	return library, all.compile(library, flags)
}

func cacheFolder() (string, error) {
	if folder := os.Getenv("INGOT_STANDIN_CACHE"); folder != "" {
		return filepath.Abs(folder)
	}
	folder, err := os.UserCacheDir()
	return filepath.Join(folder, "ingot-standin"), err
}

func (f files) add(tree fs.FS) error {
	return fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			f[name], err = fs.ReadFile(tree, name)
		}
		return err
	})
}

func (f files) names() []string { return slices.Sorted(maps.Keys(f)) }

func (f files) hash(flags ...string) string {
	sum := sha256.New()
	for _, name := range f.names() {
		fmt.Fprintf(sum, "%q %q\n", name, f[name])
	}
	fmt.Fprintf(sum, "%q", flags)
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

// write puts the files under a folder, from which another process may be reading the same.
func (f files) write(folder string) error {
	for name, content := range f {
		target := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		if err := atomicfile.WriteBytes(target, content); err != nil {
			return err
		}
	}
	return nil
}

// compile makes one translation unit of all the sources, so the standard headers are read once.
func (f files) compile(library string, flags []string) error {
	folder, err := os.MkdirTemp(filepath.Dir(library), "build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err := f.write(folder); err != nil {
		return err
	}
	var unit strings.Builder
	for _, name := range f.names() {
		if path.Ext(name) == ".cpp" {
			fmt.Fprintf(&unit, "#include %q\n", name)
		}
	}
	command := exec.Command("g++", slices.Concat([]string{"-x", "c++", "-", "-o", "library.so"}, flags)...)
	command.Dir, command.Stdin = folder, strings.NewReader(unit.String())
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("g++ cannot build the stand-in (%w):\n%s", err, output)
	}
	return os.Rename(filepath.Join(folder, "library.so"), library)
}
