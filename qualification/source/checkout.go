package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ingot/ingot/qualification/receipt"
)

// Check returns nil if the checkout that holds a folder is the source of a
// receipt, apart from what [Digest] leaves out. It suits [receipt.Requirements].
// A receipt that is bound only to a commit needs git; none needs Go.
func Check(ctx context.Context, folder string, s receipt.Source) error {
	roots, err := findRoots(folder)
	if err != nil {
		return err
	}
	if s.Digest == "" {
		if s.Binding == receipt.Commit {
			return checkCommit(ctx, roots[len(roots)-1], s.Commit)
		}
		return fmt.Errorf("it is bound to the published module %s %s, not to a checkout; name the build by its checksum", s.Module, s.Modules[s.Module])
	}
	var digest string
	for _, root := range roots {
		if digest, err = Digest(os.DirFS(root)); err != nil || digest == s.Digest {
			return err
		}
	}
	return fmt.Errorf("%w: it is for the source %.19s, and this checkout is %.19s; qualify again", receipt.ErrStale, s.Digest, digest)
}

// findRoots returns the module that holds a folder and then its workspace, or the one that there is.
func findRoots(folder string) (roots []string, err error) {
	if folder, err = filepath.Abs(folder); err == nil {
		_, err = os.Stat(folder)
	}
	if err != nil {
		return nil, err
	}
	for dir, below := folder, ""; dir != below; dir, below = filepath.Dir(dir), dir {
		if holds(dir, "go.work") {
			return append(roots, dir), nil
		}
		if roots == nil && holds(dir, "go.mod") {
			roots = append(roots, dir)
		}
	}
	if roots == nil {
		return nil, fmt.Errorf("there is no go.mod or go.work in or above %s to compare it with; name a checkout or a build", folder)
	}
	return roots, nil
}

func holds(folder, name string) bool {
	_, err := os.Stat(filepath.Join(folder, name))
	return err == nil
}

// checkCommit looks, among the files that git sees differ from a commit, for one that a digest would count.
func checkCommit(ctx context.Context, root, commit string) error {
	git := func(args ...string) ([]byte, error) {
		out, err := exec.CommandContext(ctx, "git", append([]string{"-C", root}, args...)...).Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			err = errors.New(strings.TrimSpace(string(exit.Stderr)))
		}
		return out, err
	}
	if !regexp.MustCompile(`^[0-9a-f]{40,64}$`).MatchString(commit) {
		return fmt.Errorf("%w: %q is not a git commit", receipt.ErrUnbound, commit)
	}
	added, err := git("ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return fmt.Errorf("it is bound to a commit, so comparing it with a checkout needs git: %w", err)
	}
	changed, err := git("diff", "-z", "--name-only", "--no-renames", "--relative", commit, "--")
	if err != nil {
		return fmt.Errorf("%w: it is for the commit %.12s, which this checkout lacks; fetch it, or qualify again", receipt.ErrStale, commit)
	}
	t, err := readTree(os.DirFS(root))
	if err != nil {
		return err
	}
	for name := range strings.SplitSeq(string(changed)+string(added), "\x00") {
		if name == "" || !t.counts(name, nil) {
			continue
		}
		then, absent := git("cat-file", "blob", commit+":./"+name)
		now, is := t.sums[name]
		if was := absent == nil && t.counts(name, then); was != is || is && now != sha256.Sum256(withLineFeeds(then)) {
			return fmt.Errorf("%w: %s has changed since its commit %.12s; qualify again", receipt.ErrStale, name, commit)
		}
	}
	return ctx.Err()
}
