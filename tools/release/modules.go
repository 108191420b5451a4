package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/sumdb/dirhash"
	"golang.org/x/mod/zip"
)

const (
	project    = "github.com/ingot/ingot/"
	repository = "ingot.git" // in the output: the tags to push
	proxy      = "modules"   // in the output: a folder that GOPROXY can name
)

// outsideWorkspace are the modules for users that go.work leaves out, since they need cgo.
var outsideWorkspace = []string{"interop/gorgonia", "python"}

// buildModules makes the modules usable outside the checkout. There they find
// each other by replace lines, which the go command ignores in a dependency and
// refuses in go install. So the release is a commit on top of the source in which
// they require each other's versions instead, with a tag for each module.
func (r *release) buildModules() error {
	fmt.Fprintln(r.log, "building the modules")
	text, err := os.ReadFile(filepath.Join(r.clone, "go.work"))
	if err != nil {
		return err
	}
	work, err := modfile.ParseWork("go.work", text, nil)
	if err != nil {
		return err
	}
	folders := slices.Clone(outsideWorkspace)
	for _, use := range work.Use {
		folders = append(folders, path.Clean(use.Path))
	}
	sums := map[string]string{}
	for _, folder := range folders {
		if err := r.buildModule(folder, sums); err != nil {
			return err
		}
	}
	return r.tag(folders)
}

// buildModule pins and archives a module after those that it requires, whose
// checksums go into it. sums holds the lines for go.sum of each that is done.
func (r *release) buildModule(folder string, sums map[string]string) error {
	if lines, begun := sums[folder]; begun && lines == "" {
		return fmt.Errorf("the module %s requires itself through others, so it can have no checksum", folder)
	} else if begun {
		return nil
	}
	sums[folder] = ""

	modPath, sumPath := filepath.Join(r.clone, folder, "go.mod"), filepath.Join(r.clone, folder, "go.sum")
	mod, siblings, err := pin(modPath, r.version)
	if err != nil {
		return err
	}
	sum, err := os.ReadFile(sumPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	lines := slices.Collect(strings.Lines(string(sum)))
	for _, sibling := range siblings {
		if err := r.buildModule(sibling, sums); err != nil {
			return err
		}
		lines = slices.AppendSeq(lines, strings.Lines(sums[sibling]))
	}
	slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(strings.Fields(a)[0], strings.Fields(b)[0]) })
	if err := errors.Join(os.WriteFile(modPath, mod, 0o666), os.WriteFile(sumPath, []byte(strings.Join(lines, "")), 0o666)); err != nil {
		return err
	}
	sums[folder], err = r.archiveModule(folder, mod)
	return err
}

// pin returns a go.mod without replace lines that requires its siblings at version, and their folders.
func pin(file, version string) (text []byte, siblings []string, err error) {
	if text, err = os.ReadFile(file); err != nil {
		return nil, nil, err
	}
	mod, err := modfile.Parse(file, text, nil)
	if err != nil {
		return nil, nil, err
	}
	for _, replace := range slices.Clone(mod.Replace) {
		if !strings.HasPrefix(replace.Old.Path, project) {
			return nil, nil, fmt.Errorf("%s replaces %s, which its users would not; require a published version", mod.Module.Mod.Path, replace.Old.Path)
		}
		err = errors.Join(err, mod.DropReplace(replace.Old.Path, replace.Old.Version))
	}
	for _, require := range mod.Require {
		if folder, ours := strings.CutPrefix(require.Mod.Path, project); ours {
			siblings, err = append(siblings, folder), errors.Join(err, mod.AddRequire(require.Mod.Path, version))
		}
	}
	mod.Cleanup()
	return modfile.Format(mod.Syntax), siblings, err
}

// archiveModule adds a module to the proxy and returns its lines for go.sum. The archive
// is made from git's tree, as the go command makes it from a tag, so the two have one checksum.
func (r *release) archiveModule(folder string, mod []byte) (sum string, err error) {
	if _, err := r.run(r.clone, nil, "git", "add", "--", folder); err != nil {
		return "", err
	}
	tree, err := r.run(r.clone, nil, "git", "write-tree")
	if err != nil {
		return "", err
	}
	m := module.Version{Path: project + folder, Version: r.version}
	var archive bytes.Buffer
	if err := zip.CreateFromVCS(&archive, m, r.clone, tree, folder); err != nil {
		return "", err
	}
	escaped, err := module.EscapePath(m.Path)
	if err != nil {
		return "", err
	}
	versions := filepath.Join(r.staging, proxy, escaped, "@v")
	err = os.MkdirAll(versions, 0o777)
	for name, content := range map[string][]byte{
		"list":              []byte(r.version + "\n"),
		r.version + ".info": fmt.Appendf(nil, "{\"Version\":%q,\"Time\":%q}\n", r.version, r.time.Format(time.RFC3339)),
		r.version + ".mod":  mod,
		r.version + ".zip":  archive.Bytes(),
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(versions, name), content, 0o666))
	}
	zipHash, zipErr := dirhash.HashZip(filepath.Join(versions, r.version+".zip"), dirhash.Hash1)
	modHash, modErr := dirhash.Hash1([]string{"go.mod"}, func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(mod)), nil })
	return fmt.Sprintf("%[1]s %[2]s %[3]s\n%[1]s %[2]s/go.mod %[4]s\n", m.Path, m.Version, zipHash, modHash), errors.Join(err, zipErr, modErr)
}

// tag commits the pinned modules, and puts the tags in a repository of their
// own. The version alone names the source, which the programs were built from.
func (r *release) tag(folders []string) error {
	author, err := r.run(r.clone, nil, "git", "log", "-1", "--format=%cn%n%ce")
	if err != nil {
		return err
	}
	name, email, _ := strings.Cut(author, "\n")
	var env []string
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		env = append(env, role+"NAME="+name, role+"EMAIL="+email, role+"DATE="+r.time.Format(time.RFC3339))
	}
	tree, err := r.run(r.clone, nil, "git", "write-tree")
	if err != nil {
		return err
	}
	commit, err := r.run(r.clone, env, "git", "commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "Pin the modules to "+r.version, tree)
	if err != nil {
		return err
	}
	if _, err := r.run(r.clone, nil, "git", "update-ref", "refs/pinned", commit); err != nil {
		return err
	}
	bare := filepath.Join(r.staging, repository)
	if _, err := r.run(r.clone, nil, "git", "init", "--quiet", "--bare", "--initial-branch=main", bare); err != nil {
		return err
	}
	// It fetches, since git fails to push several names from a shallow clone.
	fetch := []string{"--git-dir", bare, "fetch", "--quiet", "--update-shallow", "--no-write-fetch-head", "--no-auto-gc",
		r.clone, "HEAD:refs/heads/main", "HEAD:refs/tags/" + r.version}
	for _, folder := range folders {
		fetch = append(fetch, "refs/pinned:refs/tags/"+folder+"/"+r.version)
	}
	_, err = r.run(r.clone, nil, "git", fetch...)
	return err
}
