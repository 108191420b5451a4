package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// A release is one version while it is being built.
type release struct {
	options
	ctx     context.Context
	log     io.Writer
	clone   string    // the source
	staging string    // becomes the output folder once it is whole
	time    time.Time // the commit's, which all dates are taken from, so that a rebuild gives the same bytes
}

func build(ctx context.Context, o options, log io.Writer) error {
	if _, err := os.Lstat(o.out); err == nil {
		return fmt.Errorf("%s exists; remove it, or name another folder with --out", o.out)
	}
	r := &release{options: o, ctx: ctx, log: log}
	if err := r.checkCheckout(); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(o.out), 0o777); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(o.out), ".release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	r.clone, r.staging = filepath.Join(scratch, "source"), filepath.Join(scratch, "out")

	// The modules come after the programs, since making them edits the clone.
	for _, step := range []func() error{r.prepare, r.buildCommands, r.buildWheel, r.buildModules, r.writeChecksums} {
		if err := step(); err != nil {
			return err
		}
	}
	return os.Rename(r.staging, o.out)
}

func (r *release) checkCheckout() error {
	changes, err := r.run(r.checkout, nil, "git", "status", "--porcelain")
	if err != nil {
		return fmt.Errorf("a release is made from a commit, so it needs git and a clone: %w", err)
	} else if changes != "" {
		return fmt.Errorf("a release is made from a commit; commit or stash these changes:\n%s", changes)
	}
	anywhere, errAnywhere := r.run(r.checkout, nil, "git", "tag", "--list", r.version)
	here, errHere := r.run(r.checkout, nil, "git", "tag", "--list", r.version, "--points-at", "HEAD")
	if err = cmp.Or(errAnywhere, errHere); err == nil && anywhere != here {
		return fmt.Errorf("%s is already a release of another commit; choose a new version", r.version)
	}
	return err
}

func (r *release) prepare() error {
	if _, err := r.run(r.checkout, nil, "git", "clone", "--quiet", "--no-tags", "--config", "core.autocrlf=false", ".", r.clone); err != nil {
		return err
	}
	date, err := r.run(r.clone, nil, "git", "log", "-1", "--format=%cI")
	if err != nil {
		return err
	}
	if r.time, err = time.Parse(time.RFC3339, date); err != nil {
		return err
	}
	r.time = r.time.UTC()
	return os.Mkdir(r.staging, 0o777)
}

// run returns what a program prints, or an error that holds its complaints.
func (r *release) run(dir string, env []string, program string, args ...string) (string, error) {
	var complaints strings.Builder
	c := exec.CommandContext(r.ctx, program, args...)
	c.Dir, c.Stderr = dir, &complaints
	c.Env = append(c.Environ(), env...)
	output, err := c.Output()
	if r.ctx.Err() != nil {
		return "", context.Cause(r.ctx)
	} else if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s%s", program, strings.Join(args, " "), err, output, &complaints)
	}
	return strings.TrimRight(string(output), "\r\n"), nil
}

// writeChecksums lists every file but git's, in the form that sha256sum --check reads.
func (r *release) writeChecksums() error {
	var list strings.Builder
	files := os.DirFS(r.staging)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == repository {
			return fs.SkipDir
		} else if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		fmt.Fprintf(&list, "%x  %s\n", sha256.Sum256(content), name)
		return err
	})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.staging, "SHA256SUMS"), []byte(list.String()), 0o666)
}
