package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
)

func TestMain(m *testing.M) {
	forgetRepository()
	os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull) // As on a new machine, git knows no user.
	m.Run()
}

// A shell runs programs in one folder, with some settings.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func (s shell) with(env ...string) shell { return shell{s.t, s.dir, slices.Concat(s.env, env)} }

func (s shell) run(program string, args ...string) string {
	s.t.Helper()
	var complaints strings.Builder
	c := exec.CommandContext(s.t.Context(), program, args...)
	c.Dir, c.Stderr = s.dir, &complaints
	c.Env = append(c.Environ(), s.env...)
	output, err := c.Output()
	if err != nil {
		s.t.Fatalf("%s %q: %v\n%s%s", program, args, err, output, &complaints)
	}
	return string(output)
}

func (s shell) write(name, text string) {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		s.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		s.t.Fatal(err)
	}
}

func (s shell) read(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, name))
	if err != nil {
		s.t.Fatal(err)
	}
	return string(text)
}

func (s shell) commit(options ...string) {
	s.t.Helper()
	s.run("git", append(options, "add", "--all")...)
	s.run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--quiet", "--no-gpg-sign", "--no-verify", "-m", "Source")
}

func newRepository(t *testing.T) shell {
	s := shell{t: t, dir: t.TempDir()}
	s.run(testenv.Program(t, "git"), "init", "--quiet", "--initial-branch=main")
	return s
}

// newProject returns the least repository whose modules can be released.
func newProject(t *testing.T) shell {
	s := newRepository(t)
	s.write("go.work", "use ./ops\n")
	for _, folder := range append([]string{"ops"}, outsideWorkspace...) {
		s.write(folder+"/go.mod", "module "+project+folder+"\n")
	}
	s.commit()
	return s
}

func releaseOf(checkout shell, args ...string) (status int, complaints string) {
	var stdout, stderr strings.Builder
	status = run(checkout.t.Context(), append([]string{"--checkout", checkout.dir}, args...), &stdout, &stderr)
	return status, stderr.String()
}

func TestEveryKindOfCheckoutGivesTheSameTagsToPublish(t *testing.T) {
	origin := newProject(t)
	for _, name := range []string{"first", "released", "later"} {
		origin.write(name, "")
		origin.commit()
	}
	origin.run("git", "branch", "released", "HEAD~")
	source := strings.TrimSpace(origin.run("git", "rev-parse", "released"))

	var first string
	for _, kind := range [][]string{
		{"clone", "--branch=released", "."},
		{"clone", "--branch=released", "--depth=1", "--no-local", "."},
		{"worktree", "add", "--detach"},
	} {
		checkout, published := shell{t: t, dir: t.TempDir()}, shell{t: t, dir: t.TempDir()}
		origin.run("git", append(kind, checkout.dir)...)
		checkout.run("git", "switch", "--detach", source)
		if status, complaints := releaseOf(checkout, "v0.1.0", "--platforms=", "--wheel=false"); status != 0 {
			t.Fatalf("after git %s: status %d\n%s", kind, status, complaints)
		}
		origin.run("git", "clone", "--bare", ".", published.dir)
		checkout.run("git", "-C", "dist/v0.1.0/"+repository, "push", "--atomic", "--tags", published.dir)
		tags := published.run("git", "show-ref", "--tags")
		if first = cmp.Or(first, tags); tags != first {
			t.Errorf("after git %s the tags are\n%swant\n%s", kind, tags, first)
		}
		if got := published.run("git", "rev-parse", "v0.1.0", "ops/v0.1.0~"); got != source+"\n"+source+"\n" {
			t.Errorf("after git %s it released\n%swant %s", kind, got, source)
		}
	}
}

func TestARefusedReleaseSaysWhyAndLeavesNothing(t *testing.T) {
	modules := []string{"v0.1.0", "--platforms=", "--wheel=false"}
	for _, c := range []struct {
		name    string
		prepare func(shell)
		args    []string
		status  int
		want    string
	}{
		{"no version", nil, nil, 2, "such as v0.1.0"},
		{"no v", nil, []string{"0.1.0"}, 2, "such as v0.1.0"},
		{"a major version", nil, []string{"v2.0.0"}, 2, "below v2"},
		{"a platform", nil, []string{"v0.1.0", "--platforms", "plan9/386"}, 2, "linux/amd64"},
		{"changes", func(s shell) { s.write("notes.txt", "") }, modules, 1, "notes.txt"},
		{"an output folder", nil, append([]string{"--out", "."}, modules...), 1, "exists"},
		{"a taken version", func(s shell) { s.run("git", "tag", "v0.1.0"); s.write("a", ""); s.commit() }, modules, 1, "another commit"},
		{"a foreign replace", func(s shell) {
			s.write("python/go.mod", "module "+project+"python\nreplace example.com/x => ../x\n")
			s.commit()
		}, modules, 1, "replaces example.com/x"},
		{"a cycle", func(s shell) {
			s.write("python/go.mod", "module "+project+"python\nrequire "+project+"ops v0.0.0\n")
			s.write("ops/go.mod", "module "+project+"ops\nrequire "+project+"python v0.0.0\n")
			s.commit()
		}, modules, 1, "requires itself"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newProject(t)
			if c.prepare != nil {
				c.prepare(s)
			}
			if status, complaints := releaseOf(s, c.args...); status != c.status || !strings.Contains(complaints, c.want) {
				t.Errorf("status %d and %q; want %d and %q", status, complaints, c.status, c.want)
			}
			if left, _ := os.ReadDir(filepath.Join(s.dir, "dist")); len(left) > 0 {
				t.Errorf("it left %v", left)
			}
		})
	}
}
