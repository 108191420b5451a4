package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

type tier struct {
	name        string
	run         func(*suite)
	byPackage   bool // it can be held to some packages
	description string
}

// tiers has the quick ones first.
var tiers = []tier{
	{"gofmt", (*suite).gofmt, false, "Go files are formatted"},
	{"tidy", (*suite).tidy, false, "go mod tidy changes no module"},
	{"generated", (*suite).generated, false, "go generate changes no file"},
	{"shellcheck", (*suite).shellcheck, false, "shell scripts"},
	{"ruff", (*suite).ruff, false, "Python's lint and format"},
	{"mypy", (*suite).mypy, false, "Python's types, strictly"},
	{"api", (*suite).api, false, "exported names, flags and routes are those of api.txt"},
	{"vet", (*suite).vet, true, "go vet, with and without the GPU backends"},
	{"staticcheck", (*suite).staticcheck, true, "staticcheck, likewise"},
	{"tests", (*suite).tests, true, "every test, with the GPU backends linked"},
	{"noasm", (*suite).noasm, false, "the CPU backend's tests without its assembly"},
	{"race", (*suite).race, true, "the workspace's tests with -race -short"},
	{"cross", (*suite).cross, true, "build and vet without cgo for " + strings.Join(platforms, ", ")},
}

var platforms = []string{"linux/amd64", "linux/arm64", "windows/amd64", "darwin/arm64", "darwin/amd64"}

func (s *suite) gofmt() {
	goroot, err := s.output(program("go", "env", "GOROOT"))
	if err != nil {
		s.record("", err)
		return
	}
	var faults error
	for files := range slices.Chunk(s.withExtension(".go"), 200) { // Windows has short command lines
		if names, err := s.output(program(filepath.Join(goroot, "bin", "gofmt"), "-l").with(files...)); err != nil || names != "" {
			faults = errors.Join(faults, cmp.Or(err, fmt.Errorf("run gofmt -w on:\n%s", names)))
		}
	}
	s.record("", faults)
}

func (s *suite) tidy() {
	for _, module := range s.modules {
		s.check(program("go", "mod", "tidy", "-diff").alone(module))
	}
}

func (s *suite) generated() {
	stale, err := s.changedBy(func(root string) error {
		generate := program("go", "generate", "-tags", "gpu")
		for _, c := range append([]command{generate.with("work")}, s.onOutside(generate)...) { // python reads what the workspace wrote.
			c.dir = filepath.Join(root, c.dir)
			if _, err := s.output(c); err != nil {
				return err
			}
		}
		return nil
	})
	if stale != nil {
		err = fmt.Errorf("run go generate work, then go generate in python; these files are stale:\n%s", strings.Join(stale, "\n"))
	}
	s.record("", err)
}

func (s *suite) shellcheck() {
	if _, err := exec.LookPath("shellcheck"); err != nil {
		s.skip("", "needs shellcheck")
		return
	}
	s.check(program("shellcheck").with(s.shellScripts()...))
}

// pythonTool finds a tool in $INGOT_PYTHON, or skips the tier.
func (s *suite) pythonTool(name string) (c command, ok bool) {
	python := os.Getenv("INGOT_PYTHON")
	if python == "" {
		s.skip("", "needs Python with ruff and mypy (INGOT_PYTHON is unset)")
		return c, false
	}
	c = program(python, "-m", name)
	if _, err := s.output(c.with("--version")); err != nil {
		s.skip("", "needs "+name+" in "+python)
		return c, false
	}
	return c, true
}

func (s *suite) ruff() {
	if ruff, ok := s.pythonTool("ruff"); ok {
		files := s.withExtension(".py")
		s.check(ruff.with("check").with(files...), ruff.with("format", "--diff").with(files...))
	}
}

// mypy takes one folder at a time, since scripts in different folders may share a name.
func (s *suite) mypy() {
	mypy, ok := s.pythonTool("mypy")
	if !ok {
		return
	}
	folders := map[string][]string{}
	for _, file := range s.withExtension(".py") {
		folders[path.Dir(file)] = append(folders[path.Dir(file)], file)
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		s.check(mypy.with(folders[folder]...))
	}
}

func (s *suite) api() {
	if api, ok := s.tool("./api"); ok {
		s.check(api.with(s.root))
	}
}

func (s *suite) analyse(analyser command) {
	s.check(s.onWorkspace(analyser), s.onWorkspace(analyser.with("-tags", "gpu")))
	s.check(s.onOutside(analyser)...)
}

func (s *suite) vet() { s.analyse(program("go", "vet")) }

func (s *suite) staticcheck() {
	if staticcheck, ok := s.tool("honnef.co/go/tools/cmd/staticcheck"); ok {
		s.analyse(staticcheck)
	}
}

// tool builds a program with the versions that module tools pins, or fails the tier.
func (s *suite) tool(pkg string) (c command, ok bool) {
	bin, name := filepath.Join(s.root, ".tools", "bin"), path.Base(pkg)
	build := program("go", "build", "-buildvcs=false", "-o", bin+string(filepath.Separator), pkg)
	if _, err := s.output(build.alone("tools")); err != nil {
		s.record("building "+name, err)
		return c, false
	}
	return program(filepath.Join(bin, name)), true
}

// goTest never uses cached results: Go cannot see the drivers and scripts that
// tests depend on. A package that hangs prints its stacks at two thirds of the
// time bound, which leaves time for the others.
func (s *suite) goTest(tags string) command {
	c := program("go", "test", "-json", "-count=1", "-timeout", (s.time * 2 / 3).String(), "-tags", tags)
	if s.full {
		c = c.setting("INGOT_TEST_FULL=1")
	}
	return c
}

func (s *suite) tests() {
	test := s.goTest("gpu")
	s.test(append(s.onOutside(test), s.onWorkspace(test))...)
}

func (s *suite) noasm() { s.test(s.goTest("noasm").with("./backend-cpu/...")) }

// race takes the covering sample even under --full: more cases start no new
// goroutines, and the detector slows each by ten.
func (s *suite) race() {
	// Building the detector's runtime tells whether this platform and its C compiler can have one.
	if _, err := s.output(program("go", "build", "-race", "runtime/race")); err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		s.skip("", "needs a C compiler and a platform with the race detector ("+reason+")")
		return
	}
	s.test(s.onWorkspace(s.goTest("gpu").setting("INGOT_TEST_FULL=").with("-race", "-short")))
}

// cross trims paths as a release does, so that the two share compiled packages.
func (s *suite) cross() {
	for _, platform := range platforms {
		system, processor, _ := strings.Cut(platform, "/")
		goFor := program("go").setting("CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor)
		s.check(
			s.onWorkspace(goFor.with("build", "-o", os.DevNull, "-trimpath", "-tags", "gpu")),
			s.onWorkspace(goFor.with("vet", "-trimpath", "-tags", "gpu")),
		)
	}
}
