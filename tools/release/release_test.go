//go:build linux

package main

import (
	"archive/zip"
	"debug/buildinfo"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
)

const (
	version     = "v0.1.0-rc.1"
	hostArchive = "ingot_0.1.0-rc.1_linux_" + runtime.GOARCH + ".tar.gz"
)

// TestARelease releases the checkout as it stands, and uses each part as someone without a checkout would.
func TestARelease(t *testing.T) {
	python := testenv.Python(t)
	testenv.Models(t)
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	source := newRepository(t)
	source.commit("--work-tree", root)
	source.run("git", "reset", "--quiet", "--hard")

	built := []string{"linux/" + runtime.GOARCH}
	if testenv.Full() {
		built = platforms
	}
	if status, complaints := releaseOf(source, version, "--platforms", strings.Join(built, ",")); status != 0 {
		t.Fatalf("status %d\n%s", status, complaints)
	}
	out := filepath.Join(source.dir, "dist", version)
	if changes := source.run("git", "status", "--porcelain") + source.run("git", "tag"); changes != "" {
		t.Errorf("the checkout changed:\n%s", changes)
	}

	t.Run("checksums", func(t *testing.T) {
		checked := shell{t: t, dir: out}.run("sha256sum", "--check", "--strict", "SHA256SUMS")
		for _, name := range []string{hostArchive, ".whl", "ops/@v/" + version + ".zip"} {
			if !strings.Contains(checked, name+": OK") {
				t.Errorf("%s is not among\n%s", name, checked)
			}
		}
	})
	t.Run("rebuilt", func(t *testing.T) {
		again := shell{t: t, dir: filepath.Join(t.TempDir(), "again")}
		if status, complaints := releaseOf(source, version, "--platforms", built[0], "--out", again.dir); status != 0 {
			t.Fatalf("status %d\n%s", status, complaints)
		}
		shell{t: t, dir: out}.run("sha256sum", "--check", "--strict", filepath.Join(again.dir, "SHA256SUMS"))
	})
	t.Run("archives", func(t *testing.T) { testArchives(t, out, built) })
	t.Run("command", func(t *testing.T) { testCommand(t, out, source.dir) })
	t.Run("wheel", func(t *testing.T) { testWheel(t, out, python) })
	t.Run("modules", func(t *testing.T) { testModules(t, out, source.dir) })
}

func testArchives(t *testing.T, out string, built []string) {
	for _, platform := range built {
		s := shell{t: t, dir: t.TempDir()}
		system, processor, _ := strings.Cut(platform, "/")
		stem, program := filepath.Join(out, fmt.Sprintf("ingot_%s_%s_%s", version[1:], system, processor)), "ingot"
		if system == "windows" {
			archive, err := zip.OpenReader(stem + ".zip")
			if err != nil {
				t.Fatal(err)
			}
			if err := errors.Join(os.CopyFS(s.dir, archive), archive.Close()); err != nil {
				t.Fatal(err)
			}
			program += ".exe"
		} else {
			s.run("tar", "-xzf", stem+".tar.gz")
		}
		info, err := buildinfo.ReadFile(filepath.Join(s.dir, program))
		if err != nil {
			t.Fatal(err)
		}
		for key, value := range map[string]string{"GOOS": system, "GOARCH": processor, "-tags": "gpu", "CGO_ENABLED": "0", "vcs.modified": "false"} {
			if !slices.Contains(info.Settings, debug.BuildSetting{Key: key, Value: value}) {
				t.Errorf("%s: %s is not %s in %v", platform, key, value, info.Settings)
			}
		}
		notices := s.read("NOTICES")
		for _, module := range info.Deps {
			if !strings.HasPrefix(module.Path, project) && !strings.Contains(notices, "==== "+module.Path+":") {
				t.Errorf("%s: the licence of %s is missing", platform, module.Path)
			}
		}
	}
}

func testCommand(t *testing.T, out, checkout string) {
	s := shell{t: t, dir: t.TempDir()}
	s.run("tar", "-xzf", filepath.Join(out, hostArchive))
	ingot := filepath.Join(s.dir, "ingot")
	if got, want := needs(t, ingot), []string{"libc.so.6", "libdl.so.2", "libpthread.so.0"}; !slices.Equal(got, want) {
		t.Errorf("it needs %q, and the manual says %q", got, want)
	}

	alone := s.with("PATH=")
	var build struct{ Version, Binding string }
	if err := json.Unmarshal([]byte(alone.run(ingot, "version", "--json")), &build); err != nil || build.Version != version || build.Binding != "linked" {
		t.Errorf("version gave %+v, %v", build, err)
	}
	checkGenerates(t, alone, ingot)
	alone.run(ingot, "qualify", "--device", "cpu", "--workload", "contract", "--out", "cpu.json")
	s.run(ingot, "receipt", "verify", "--require", "hardware", "--checkout", checkout, "cpu.json")

	s.write("completion.bash", alone.run(ingot, "completion", "bash"))
	const tab = `source completion.bash
_get_comp_words_by_ref() { words=(./ingot generate --device c) cword=3 cur=c prev=--device; }
__start_ingot; echo "${COMPREPLY[@]}"`
	if got := s.with("INGOT_DISABLE=cuda").run("bash", "-c", tab); got != "cpu\n" {
		t.Errorf("bash completes --device c to %q", got)
	}
}

func checkGenerates(t *testing.T, s shell, ingot string) {
	t.Helper()
	const want = "the capital of the French Republic" // transformers' greedy continuation
	if got := s.run(ingot, "generate", "--model", "openai-community/gpt2", "--prompt", "The capital of France is", "--max-tokens", "6"); !strings.Contains(got, want) {
		t.Errorf("it generated %q, without %q", got, want)
	}
}

func testWheel(t *testing.T, out, python string) {
	s := shell{t: t, dir: t.TempDir()}
	s.run(python, "-m", "venv", "--without-pip", "venv")
	own := filepath.Join(s.dir, "venv", "bin", "python")
	s.with("PIP_DISABLE_PIP_VERSION_CHECK=1").run(python, "-m", "pip", "--python", own, "install", "--no-index", "--pre", "--find-links", out, "ingot")
	const program = `
import importlib.metadata, ingot
x = ingot.tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True)
(x @ x).sum().backward()
print(importlib.metadata.version("ingot"), importlib.metadata.metadata("ingot").get_all("License-File"), x.grad.tolist())
print(ingot.Model("openai-community/gpt2").generate("The capital of France is", max_tokens=6).text)`
	const want = "0.1.0rc1 ['LICENSE', 'NOTICES'] [[7.0, 11.0], [9.0, 13.0]]\n the capital of the French Republic\n"
	if got := (shell{t, t.TempDir(), []string{"PATH="}}).run(own, "-I", "-c", program); got != want {
		t.Errorf("it printed\n%swant\n%s", got, want)
	}
}

// testModules gives each user an empty module cache. Other projects' modules
// come from this machine's cache, so that no request leaves it.
func testModules(t *testing.T, out, checkout string) {
	here := shell{t, checkout, []string{"GOWORK=off"}}
	for _, folder := range []string{"models", "qualification", "cmd/ingot"} {
		here.run("go", "mod", "tidy", "-C", folder, "-diff") // It fetches all that a user's own go mod tidy reads.
	}
	others := "file://" + strings.TrimSpace(here.run("go", "env", "GOMODCACHE")) + "/cache/download"
	user := func(t *testing.T, env ...string) shell {
		settings := []string{"GOWORK=off", "GOSUMDB=off", "GIT_ALLOW_PROTOCOL=file", "CGO_ENABLED=", "GOFLAGS=-modcacherw -trimpath", "GOMODCACHE=" + t.TempDir()}
		return shell{t, t.TempDir(), settings}.with(env...)
	}
	git := func(folder string) []string {
		return []string{"GOPROXY=" + others, "GONOPROXY=" + project, "GIT_CONFIG_COUNT=1",
			"GIT_CONFIG_KEY_0=url.file://" + folder + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + strings.TrimSuffix(project, "/")}
	}
	archives := []string{"GOPROXY=file://" + filepath.Join(out, proxy) + "," + others, "GONOPROXY=none"}
	listings := testenv.Listings(t, filepath.Join(checkout, "docs/quickstart.md"))

	var sums []string
	for name, env := range map[string][]string{"archives": archives, "git": git(filepath.Join(out, repository))} {
		t.Run(name, func(t *testing.T) {
			s := user(t, env...)
			s.run("go", "mod", "init", "example.com/user")
			s.run("go", "get", project+"ops@"+version, project+"models@"+version)
			for _, listing := range listings {
				s.write("main.go", listing.Program)
				if strings.Contains(listing.Program, "models.Load") {
					s = s.with("CGO_ENABLED=0")
				}
				s.run("go", "build", "-o", "program")
				if got := s.run("./program"); got != listing.Output {
					t.Errorf("a program printed\n%swant\n%s", got, listing.Output)
				}
				if libraries := needs(t, filepath.Join(s.dir, "program")); libraries != nil {
					t.Errorf("a program without tags needs %q", libraries)
				}
			}
			s.run("go", "mod", "tidy")
			sums = append(sums, s.read("go.sum"))
		})
	}
	if len(sums) == 2 && sums[0] != sums[1] {
		t.Errorf("the archives and the tags have different checksums:\n%s\n%s", sums[0], sums[1])
	}

	t.Run("branch", func(t *testing.T) {
		command := regexp.MustCompile(`(?m)^go get .*@main$`).FindString(here.read("docs/installing.md"))
		if command == "" {
			t.Fatal("the manual has no go get for main")
		}
		s := user(t, git(checkout)...)
		s.run("go", "mod", "init", "example.com/user")
		s.run("bash", "-c", command)
		for _, name := range []string{"graph", "nn", "onnx", "qualification"} {
			s.write(name+".go", fmt.Sprintf("package user\n\nimport _ %q\n", project+name))
		}
		for i, listing := range listings {
			s.write(fmt.Sprintf("program%d/main.go", i), listing.Program)
		}
		s.run("go", "mod", "tidy")
		s.run("go", "list", "-deps", "-tags", "gpu", "./...") // Compiling would repeat what the tags showed.
	})

	t.Run("install", func(t *testing.T) {
		s := user(t, archives...)
		s.with("CGO_ENABLED=0", "GOBIN="+s.dir).run("go", "install", project+"cmd/ingot@"+version)
		ingot := filepath.Join(s.dir, "ingot")
		if libraries := needs(t, ingot); libraries != nil {
			t.Errorf("without tags it needs %q", libraries)
		}
		if got := s.run(ingot, "version"); !strings.Contains(got, "version     "+version+"\n") || !strings.Contains(got, "binding     module\n") {
			t.Errorf("version printed\n%s", got)
		}
		checkGenerates(t, s, ingot)

		s.run("git", "clone", "--quiet", "--branch", "cmd/ingot/"+version, filepath.Join(out, repository), "tagged")
		s.run("go", "list", "-C", "tagged/cmd/ingot", "-deps", "-tags", "gpu") // It checks the siblings against go.sum.
	})
}

// needs returns the shared libraries without which a program does not start.
func needs(t *testing.T, program string) []string {
	t.Helper()
	f, err := elf.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	libraries, err := f.ImportedLibraries()
	if loaded := slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }); err != nil || loaded != (libraries != nil) {
		t.Fatalf("%s needs %q (%v), but has a loader: %v", program, libraries, err, loaded)
	}
	slices.Sort(libraries)
	return libraries
}
