package hub

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

const model = "acme/tiny"

var (
	first, second = strings.Repeat("1", 40), strings.Repeat("2", 40)
	weights       = strings.Repeat("0123456789abcdefg", 40_000)
	commits       = map[string]map[string]string{
		first:  {"config.json": "{}\n", "model.bin": weights, "sub dir/é #1?.txt": "nested", "empty": ""},
		second: {"config.json": `{"new": true}`, "model.bin": weights},
	}
)

// A fakeHub answers as huggingface.co does: small files through a redirect on
// its own host, and large ones through a redirect to a store on another port.
type fakeHub struct {
	hub, store *httptest.Server
	options    Options

	mutex     sync.Mutex
	refs      map[string]string
	requests  []*http.Request
	intercept func(http.ResponseWriter, *http.Request) (handled bool)
}

func newFakeHub(t *testing.T) *fakeHub {
	isolate(t)
	h := &fakeHub{refs: map[string]string{"main": first, "refs/pr/1": second}}
	routes := http.NewServeMux()
	routes.HandleFunc("/{owner}/{name}/resolve/{revision}/{file...}", h.resolve)
	routes.HandleFunc("/api/cache/contents/{commit}/{file...}", func(w http.ResponseWriter, r *http.Request) {
		contents := commits[r.PathValue("commit")][r.PathValue("file")]
		if !isStore(r) {
			w.Header().Set("X-Repo-Commit", r.PathValue("commit"))
			w.Header().Set("Etag", fmt.Sprintf(`W/"%x"`, sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(contents), contents))))
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(contents))
	})
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.mutex.Lock()
		h.requests = append(h.requests, r.Clone(r.Context()))
		intercept := h.intercept
		h.mutex.Unlock()
		if intercept == nil || !intercept(w, r) {
			routes.ServeHTTP(w, r)
		}
	})
	h.hub, h.store = httptest.NewServer(handler), httptest.NewServer(handler)
	t.Cleanup(h.hub.Close)
	t.Cleanup(h.store.Close)
	h.options = Options{Endpoint: h.hub.URL, CacheDir: filepath.Join(t.TempDir(), "caché of mine")}
	return h
}

func (h *fakeHub) resolve(w http.ResponseWriter, r *http.Request) {
	commit, name := r.PathValue("revision"), r.PathValue("file")
	h.mutex.Lock()
	if named, ok := h.refs[commit]; ok {
		commit = named
	}
	h.mutex.Unlock()
	switch repo := r.PathValue("owner") + "/" + r.PathValue("name"); {
	case repo == "acme/gated":
		refuse(w, http.StatusUnauthorized, "GatedRepo")
		return
	case repo != model:
		refuse(w, http.StatusUnauthorized, "")
		return
	case commits[commit] == nil:
		refuse(w, http.StatusNotFound, "RevisionNotFound")
		return
	}
	w.Header().Set("X-Repo-Commit", commit)
	switch contents, ok := commits[commit][name]; {
	case !ok:
		refuse(w, http.StatusNotFound, "EntryNotFound")
	case contents == weights:
		w.Header().Set("X-Linked-Etag", `"`+weightsHash+`"`)
		w.Header().Set("X-Linked-Size", fmt.Sprint(len(weights)))
		http.Redirect(w, r, h.store.URL+"/api/cache/contents/"+commit+"/"+name+"?signature=secret", http.StatusFound)
	default:
		_, escaped, _ := strings.Cut(strings.SplitN(r.URL.EscapedPath(), "/resolve/", 2)[1], "/")
		http.Redirect(w, r, "/api/cache/contents/"+commit+"/"+escaped, http.StatusTemporaryRedirect)
	}
}

var weightsHash = fmt.Sprintf("%x", sha256.Sum256([]byte(weights)))

func refuse(w http.ResponseWriter, status int, code string) {
	w.Header().Set("X-Error-Code", code)
	w.WriteHeader(status)
}

func isStore(r *http.Request) bool { return r.URL.Query().Has("signature") }

// on puts a handler in front of the usual ones; nil removes it.
func (h *fakeHub) on(intercept func(http.ResponseWriter, *http.Request) bool) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.intercept = intercept
}

// onStore replaces the store.
func (h *fakeHub) onStore(handler http.HandlerFunc) {
	h.on(func(w http.ResponseWriter, r *http.Request) bool {
		if isStore(r) {
			handler(w, r)
		}
		return isStore(r)
	})
}

func (h *fakeHub) moveMain(commit string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.refs["main"] = commit
}

// seen returns the requests since the last call.
func (h *fakeHub) seen() (requests []*http.Request) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	requests, h.requests = h.requests, nil
	return requests
}

// ranges returns the Range header of each request to the store since the last look.
func (h *fakeHub) ranges() (ranges []string) {
	for _, r := range h.seen() {
		if isStore(r) {
			ranges = append(ranges, r.Header.Get("Range"))
		}
	}
	return ranges
}

func (h *fakeHub) open(t *testing.T) *Repo {
	t.Helper()
	repo, err := Open(t.Context(), model, h.options)
	if err != nil {
		t.Fatal(err)
	}
	return repo
}

func (h *fakeHub) cached(parts ...string) string {
	return filepath.Join(append([]string{h.options.CacheDir, "models--acme--tiny"}, parts...)...)
}

// isolate keeps the user's own settings, cache and token away from a test, and shortens the waits.
func isolate(t *testing.T) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "HF_") || strings.HasPrefix(name, "HUGGING") || name == "TRANSFORMERS_OFFLINE" {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	t.Setenv("HF_HOME", t.TempDir())
	usual := firstWait
	firstWait = time.Millisecond
	t.Cleanup(func() { firstWait = usual })
}

func wantFile(t *testing.T, repo *Repo, name, want string) {
	t.Helper()
	if got, err := fs.ReadFile(repo.FS(t.Context()), name); err != nil || !bytes.Equal(got, []byte(want)) {
		t.Fatalf("%s holds %.40q (%d bytes), %v; want %.40q", name, got, len(got), err, want)
	}
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("want an error with %q, got %v", phrase, err)
		}
	}
}

func write(t *testing.T, path, contents string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(contents), 0o666); err != nil {
		t.Fatal(err)
	}
}
