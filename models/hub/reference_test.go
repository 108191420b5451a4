package hub

import (
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models/internal/peer"
)

var sharedFiles = append(slices.Sorted(maps.Keys(commits[first])), "optional.json")

func (h *fakeHub) python(t *testing.T, action string, files ...string) map[string]string {
	t.Helper()
	question := map[string]any{"cache": h.options.CacheDir, "model": model, "endpoint": h.hub.URL, "files": files}
	return peer.Ask[map[string]string](t, question, "testdata/reference.py", action)
}

// paths answers as the Python script does.
func paths(t *testing.T, repo *Repo) map[string]string {
	t.Helper()
	paths := map[string]string{}
	for _, name := range sharedFiles {
		path, err := repo.Path(t.Context(), name)
		if errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrNotCached) {
			path = "absent"
		} else if err != nil {
			t.Fatal(err)
		}
		paths[name] = path
	}
	return paths
}

// listing describes a model's cache folder: where each link points, and what each file holds.
func listing(t *testing.T, root string) map[string]string {
	t.Helper()
	fsys, entries := os.DirFS(root), map[string]string{}
	err := fs.WalkDir(fsys, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		target, _ := fs.ReadLink(fsys, path)
		contents, err := fs.ReadFile(fsys, path)
		entries[path] = target + ":" + string(contents)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func TestTheCacheIsSharedWithHuggingfaceHub(t *testing.T) {
	testenv.Python(t)
	ours, theirs := newFakeHub(t), newFakeHub(t)
	if got, want := paths(t, ours.open(t)), ours.python(t, "inspect", sharedFiles...); !maps.Equal(got, want) {
		t.Errorf("wrote %v, Python finds %v", got, want)
	}

	want := theirs.python(t, "download", sharedFiles...)
	theirs.options.Offline = true
	if got := paths(t, theirs.open(t)); !maps.Equal(got, want) {
		t.Errorf("found %v, Python wrote %v", got, want)
	}
	if got, want := listing(t, ours.cached()), listing(t, theirs.cached()); !maps.Equal(got, want) {
		t.Errorf("the caches differ:\n%.70q\n%.70q", got, want)
	}
}

func TestAnotherProcessThatIsDownloadingIsWaitedFor(t *testing.T) {
	testenv.Python(t)
	h := newFakeHub(t)
	repo := h.open(t)
	var once sync.Once
	var group sync.WaitGroup
	h.onStore(func(w http.ResponseWriter, r *http.Request) {
		once.Do(func() { // Python holds the lock now.
			group.Go(func() {
				if _, err := repo.Path(t.Context(), "model.bin"); err != nil {
					t.Error(err)
				}
			})
		})
		time.Sleep(300 * time.Millisecond)
		sendPart(w, r, len(weights))
	})
	h.python(t, "download", "model.bin")
	once.Do(func() { t.Error("Python downloaded nothing") })
	group.Wait()
	if ranges := h.ranges(); len(ranges) != 1 {
		t.Errorf("%d downloads", len(ranges))
	}
}

func TestARealDownload(t *testing.T) {
	testenv.Models(t)
	var last Progress
	repo, err := Open(t.Context(), "openai-community/gpt2", Options{CacheDir: t.TempDir(), Progress: func(p Progress) { last = p }})
	if err != nil {
		t.Fatal(err)
	}
	merges, err := fs.ReadFile(repo.FS(t.Context()), "merges.txt")
	if want := (Progress{"merges.txt", 456318, 456318}); err != nil || int64(len(merges)) != want.Total || last != want {
		t.Errorf("got %d bytes, progress %+v, %v", len(merges), last, err)
	}
	if _, err := repo.Path(t.Context(), "added_tokens.json"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an absent file gives %v", err)
	}
}
