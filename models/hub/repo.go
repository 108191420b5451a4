// Package hub finds a model's files, in a local folder or on the Hugging Face
// hub.
//
// Downloads go into the cache that Python's huggingface_hub keeps, in its
// layout and under its locks, so neither fetches what the other already has.
// They resume where they stopped, and a file gets its final name only once its
// size and checksum are right. When the hub cannot be reached, or the cache
// cannot be written, a model is served as it was last cached.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	// ErrNotFound means that there is no such model or revision. A model that
	// exists but lacks a file gives [fs.ErrNotExist] instead.
	ErrNotFound = errors.New("model not found")

	// ErrDenied means that the hub refused access: the model is gated, or the token is not valid.
	ErrDenied = errors.New("access denied")

	// ErrNotCached means that only the cache could be used, and it lacks what was asked for.
	ErrNotCached = errors.New("not in the cache")
)

// A Repo is the set of files that make up one model: a local folder, or one
// commit of a hub repository. It is safe for concurrent use.
type Repo struct {
	name     string
	snapshot *snapshot // nil for a local folder
}

// Open finds a model. An existing folder is used as it is; anything else that
// has the form of a hub name, such as "openai-community/gpt2", is looked up on
// the hub and pinned to the commit that its revision names now. Open downloads
// nothing.
func Open(ctx context.Context, model string, options Options) (*Repo, error) {
	if model == "" {
		return nil, errors.New("hub.Open: no model named; give a folder, or a hub name such as openai-community/gpt2")
	}
	snapshot, err := locate(cmp.Or(ctx, context.Background()), model, options)
	if err != nil {
		return nil, fmt.Errorf("hub.Open: %s: %w", model, err)
	}
	return &Repo{model, snapshot}, nil
}

// locate returns nil if model is a local folder.
func locate(ctx context.Context, model string, options Options) (*snapshot, error) {
	info, err := os.Stat(model)
	switch {
	case err == nil && info.IsDir() && options.Revision != "":
		return nil, fmt.Errorf("a local folder has no revision %q; leave the revision out, or give a hub name", options.Revision)
	case err == nil && info.IsDir():
		return nil, nil
	case err == nil:
		return nil, errors.New("this is a file; give the folder that holds the model's config.json")
	case !isHubName(model) && errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w: there is no such folder; check the path, or give a hub name of the form owner/model", ErrNotFound)
	case !isHubName(model):
		return nil, err
	}

	snapshot, err := pin(ctx, model, options)
	// "models/gtp2" has the form of a hub name, but beside a folder called
	// "models" it is more likely a mistyped path.
	if parent := filepath.Dir(model); err != nil && ctx.Err() == nil && parent != "." && isDir(parent) {
		return nil, fmt.Errorf("the folder %s holds no %s; check the path (as a hub name: %w)", parent, filepath.Base(model), err)
	}
	return snapshot, err
}

// Name returns the folder or hub name that r was opened with.
func (r *Repo) Name() string { return cmp.Or(r, new(Repo)).name }

// Commit returns the commit that all of r's files come from, or "" for a local folder.
func (r *Repo) Commit() string {
	if r == nil || r.snapshot == nil {
		return ""
	}
	return r.snapshot.commit
}

// Path returns the local path of the named file, downloading it first if need
// be. The name is slash-separated and relative to the model's root.
//
// The error matches [fs.ErrNotExist] if the model has no such file, so a loader
// can probe for optional ones. When only the cache can be used, a file that it
// lacks matches both that and [ErrNotCached]; a loader that cannot do without
// the file should pass this error on, since it says why.
func (r *Repo) Path(ctx context.Context, name string) (path string, err error) {
	switch {
	case r.Name() == "":
		return "", errors.New("hub: the repository was not opened; check the error from Open")
	case !staysInside(name):
		err = fmt.Errorf("%w: a file name must be a slash-separated path inside the model's folder", fs.ErrInvalid)
	case r.snapshot != nil:
		path, err = r.snapshot.file(cmp.Or(ctx, context.Background()), name)
	default:
		path = filepath.Join(r.name, filepath.FromSlash(name))
		err = checkLocal(path)
	}
	if err != nil {
		return "", fmt.Errorf("hub: %s: %s: %w", r.name, name, err)
	}
	return path, nil
}

// FS returns r as a file system that fetches each file, under ctx, when it is
// opened. It cannot list folders.
func (r *Repo) FS(ctx context.Context) fs.FS { return repoFS{ctx, r} }

type repoFS struct {
	ctx  context.Context
	repo *Repo
}

func (f repoFS) Open(name string) (fs.File, error) {
	path, err := f.repo.Path(f.ctx, name)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func checkLocal(path string) error {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return errors.New("this is a folder, not a file")
	case errors.Is(err, fs.ErrNotExist):
		// Not ErrNotExist: an optional file that was meant to be there must not be passed over.
		if target, err := os.Readlink(path); err == nil {
			return fmt.Errorf("this is a link to %s, which is missing; copy the folder again, following links (cp -L)", target)
		}
		return fs.ErrNotExist
	}
	return err
}

var hubName = regexp.MustCompile(`^(\w([\w.-]{0,94}\w)?/)?\w([\w.-]{0,94}\w)?$`)

// isHubName excludes "--" because the cache spells the slash that way.
func isHubName(s string) bool {
	return hubName.MatchString(s) && !strings.Contains(s, "--") && !strings.Contains(s, "..")
}

// staysInside reports whether name, joined to a folder, lies below that folder.
func staysInside(name string) bool {
	_, err := filepath.Localize(name)
	return err == nil && name != "." && !strings.Contains(name, `\`)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
