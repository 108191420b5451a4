package hub

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
)

// A snapshot is one commit of a hub repository, fetched into the cache file by file.
type snapshot struct {
	cache            cache
	remote           *remote
	revision, commit string
	cacheOnly        error     // why nothing can be fetched, or nil
	recordRef        sync.Once // a long-lived snapshot must not undo a newer one's ref
}

var errOffline = errors.New("offline mode is on; unset HF_HUB_OFFLINE to download it")

// pin settles which commit of a model to use.
func pin(ctx context.Context, model string, options Options) (*snapshot, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	remote, err := newRemote(model, options)
	if err != nil {
		return nil, err
	}
	s := &snapshot{cache: newCache(options.CacheDir, model), remote: remote, revision: options.Revision}
	cached := s.cache.commit(s.revision)
	switch {
	case options.Offline:
		err = errOffline
	case cached == s.revision:
		s.commit = cached // A commit never changes, so there is nothing to ask.
	case cached != "":
		s.commit, err = remote.resolve(ctx, s.revision) // With a copy at hand, one try is enough.
	default:
		err = retry(ctx, func() (err error) {
			s.commit, err = remote.resolve(ctx, s.revision)
			return err
		})
	}
	if err == nil && cached != "" && cached != s.commit {
		if denied := os.MkdirAll(s.cache.path("snapshots", s.commit), 0o777); denied != nil {
			err = unwritable(denied)
		}
	}
	switch {
	case err == nil:
		return s, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case cached != "":
		s.commit, s.cacheOnly = cached, err
		return s, nil
	case errors.Is(err, ErrNotFound) || errors.Is(err, ErrDenied):
		return nil, err
	}
	return nil, fmt.Errorf("not a local folder, and revision %s is %w at %s: %w", s.revision, ErrNotCached, s.cache.root, err)
}

// file returns the path of a file in the cache, fetching it if it is not there.
func (s *snapshot) file(ctx context.Context, name string) (string, error) {
	path := s.cache.file(s.commit, name)
	switch {
	case isFile(path):
	case s.cache.isAbsent(s.commit, name):
		return "", fs.ErrNotExist
	case s.cacheOnly != nil:
		return "", &uncachedError{s.cache.root, s.cacheOnly}
	default:
		err := s.fetch(ctx, name, path)
		if isReadOnly(err) {
			return "", &uncachedError{s.cache.root, unwritable(err)}
		} else if err != nil {
			return "", err
		}
	}
	// The ref moves only now, so that it never names a commit with no files.
	if s.cacheOnly == nil {
		s.recordRef.Do(func() { s.cache.setRef(s.revision, s.commit) })
	}
	return path, nil
}

func (s *snapshot) fetch(ctx context.Context, name, path string) error {
	var file remoteFile
	err := retry(ctx, func() (err error) {
		file, err = s.remote.stat(ctx, s.commit, name)
		return err
	})
	if absent, ok := errors.AsType[*absentError](err); ok && absent.commit == s.commit {
		s.cache.setAbsent(s.commit, name)
	}
	if err != nil {
		return err
	}
	if file.commit != s.commit {
		return fmt.Errorf("asked for commit %s but %s offered %s; check HF_ENDPOINT", s.commit, s.remote.host(), file.commit)
	}

	unlock, err := s.cache.lock(ctx, file.etag)
	if err != nil {
		return cacheFault(err)
	}
	defer unlock()
	if isFile(path) {
		return nil // Whoever held the lock fetched it.
	}
	blob := s.cache.blob(file.etag)
	info, err := os.Stat(blob)
	fresh := err != nil || file.size >= 0 && info.Size() != file.size
	if fresh {
		if err := s.remote.download(ctx, file, blob); err != nil {
			return cacheFault(err)
		}
	}
	return cacheFault(s.cache.link(file.etag, path, fresh))
}

// cacheFault keeps a cache that lost a folder from passing for a model that
// lacks a file.
func cacheFault(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the download could not be stored: %v; check the cache folder", err)
	}
	return err
}

func unwritable(err error) error {
	return fmt.Errorf("the cache cannot be written (%w); set HF_HUB_CACHE to a folder that can", err)
}

// An uncachedError is for a file that is not cached and cannot be fetched.
type uncachedError struct {
	root  string
	cause error
}

func (e *uncachedError) Error() string {
	return fmt.Sprintf("%v at %s: %v", ErrNotCached, e.root, e.cause)
}

func (e *uncachedError) Unwrap() []error { return []error{ErrNotCached, fs.ErrNotExist, e.cause} }
