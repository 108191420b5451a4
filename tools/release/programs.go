package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// baseline keeps the builder's own settings out of the programs, which pick their vector instructions as they start.
var baseline = []string{"GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly"}

// buildCommands builds ingot with every backend, and links in the digest that binds its receipts to the source.
func (r *release) buildCommands() error {
	if len(r.platforms) == 0 {
		return nil
	}
	env := slices.Concat(baseline, []string{"CGO_ENABLED=0", "GOWORK=" + filepath.Join(r.clone, "go.work")})
	stamp, err := r.run(r.clone, env, "go", "run", "-trimpath", "./qualification/source/stamp")
	if err != nil {
		return err
	}
	for _, platform := range r.platforms {
		fmt.Fprintln(r.log, "building ingot for", platform)
		system, processor, _ := strings.Cut(platform, "/")
		env := slices.Concat(env, []string{"GOOS=" + system, "GOARCH=" + processor})
		name, extension, pack := "ingot", ".tar.gz", tarball
		if system == "windows" {
			name, extension, pack = "ingot.exe", ".zip", zipped
		}
		built := filepath.Join(r.clone, "bin", name)
		if _, err := r.run(r.clone, env, "go", "build", "-tags", "gpu", "-trimpath", "-buildvcs=true",
			"-ldflags", "-s -w -X main.version="+r.version+" "+stamp, "-o", built, "./cmd/ingot"); err != nil {
			return err
		}
		program, err := os.ReadFile(built)
		if err != nil {
			return err
		}
		license, err := os.ReadFile(filepath.Join(r.clone, "LICENSE"))
		if err != nil {
			return err
		}
		notices, err := r.notices(r.clone, env, "./cmd/ingot")
		if err != nil {
			return err
		}
		archive, err := pack([]member{{name, 0o755, program}, {"LICENSE", 0o644, license}, {"NOTICES", 0o644, notices}}, r.time)
		if err != nil {
			return err
		}
		file := fmt.Sprintf("ingot_%s_%s_%s%s", r.version[1:], system, processor, extension)
		if err := os.WriteFile(filepath.Join(r.staging, file), archive, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// buildWheel calls the package's build backend as pip would, so it needs no Python package.
func (r *release) buildWheel() error {
	if !r.wheel {
		return nil
	}
	fmt.Fprintln(r.log, "building the wheel")
	folder, env := filepath.Join(r.clone, "python"), slices.Concat(baseline, []string{"GOWORK=off", "CGO_ENABLED=1"})
	notices, err := r.notices(folder, env, "./libingot")
	if err != nil {
		return err
	}
	file := filepath.Join(r.clone, "..", "NOTICES")
	if err := os.WriteFile(file, notices, 0o666); err != nil {
		return err
	}
	const hook = "import sys, build_wheel as b; b.build_wheel(sys.argv[1], {'version': sys.argv[2], 'notices': sys.argv[3]})"
	version := strings.Replace(r.version[1:], "-rc.", "rc", 1)
	if _, err := r.run(folder, env, cmp.Or(os.Getenv("INGOT_PYTHON"), "python3"), "-B", "-c", hook, r.staging, version, file); err != nil {
		return fmt.Errorf("%w\nThe wheel needs a C compiler and Python 3.11 or later, which INGOT_PYTHON may name; --wheel=false leaves it out", err)
	}
	return nil
}
