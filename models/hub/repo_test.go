package hub

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFilesLandInTheSharedLayout(t *testing.T) {
	h := newFakeHub(t)
	repo := h.open(t)
	for name, contents := range commits[first] {
		wantFile(t, repo, name, contents)
	}
	if _, err := repo.Path(t.Context(), "optional.json"); !errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrNotCached) {
		t.Errorf("an absent file gives %v", err)
	}
	for path, want := range map[string]string{
		"refs/main": first, "snapshots/" + first + "/model.bin": weights, ".no_exist/" + first + "/optional.json": "",
		"../.locks/models--acme--tiny/" + weightsHash + ".lock": "",
	} {
		if got, err := os.ReadFile(h.cached(path)); err != nil || string(got) != want {
			t.Errorf("%s holds %.40q, %v", path, got, err)
		}
	}

	h.seen()
	repo = h.open(t)
	wantFile(t, repo, "model.bin", weights)
	repo.Path(t.Context(), "optional.json")
	for _, r := range h.seen() {
		if r.Method != http.MethodHead || !strings.HasSuffix(r.URL.Path, "config.json") {
			t.Errorf("a second run needs only the commit, but sent %s %s", r.Method, r.URL)
		}
	}
}

func TestAllFilesComeFromOneCommit(t *testing.T) {
	h := newFakeHub(t)
	before := h.open(t)
	h.moveMain(second)
	wantFile(t, before, "config.json", commits[first]["config.json"])
	after := h.open(t)
	wantFile(t, after, "config.json", commits[second]["config.json"])
	wantFile(t, before, "empty", "")
	if before.Commit() != first || after.Commit() != second || readLine(h.cached("refs", "main")) != second {
		t.Errorf("commits %s and %s; main is %s", before.Commit(), after.Commit(), readLine(h.cached("refs", "main")))
	}
}

func TestRevisions(t *testing.T) {
	h := newFakeHub(t)
	h.options.Revision = "refs/pr/1"
	wantFile(t, h.open(t), "config.json", commits[second]["config.json"])
	if got := readLine(h.cached("refs", "refs", "pr", "1")); got != second {
		t.Errorf("the ref holds %q", got)
	}
	h.seen()
	h.options.Revision = second
	wantFile(t, h.open(t), "config.json", commits[second]["config.json"])
	if requests := h.seen(); len(requests) > 0 || isFile(h.cached("refs", second)) {
		t.Errorf("a cached commit took %d requests, or got a ref", len(requests))
	}
}

func TestEachRefusalHasItsOwnError(t *testing.T) {
	h := newFakeHub(t)
	for _, c := range []struct {
		model, revision, token string
		offline                bool
		is                     error
		says                   string
	}{
		{model: "acme/missing", is: ErrNotFound, says: "neither a local folder nor a model"},
		{model: "acme/missing", token: "stale", is: ErrDenied, says: "HF_TOKEN is valid"},
		{model: "acme/gated", is: ErrDenied, says: "accept its terms"},
		{model: model, revision: "nope", is: ErrNotFound, says: "not that revision"},
		{model: model, offline: true, is: ErrNotCached, says: "HF_HUB_OFFLINE"},
	} {
		options := h.options
		options.Revision, options.Token, options.Offline = c.revision, c.token, c.offline
		_, err := Open(t.Context(), c.model, options)
		if wantError(t, err, c.model, c.says); !errors.Is(err, c.is) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%v should match only %v", err, c.is)
		}
	}
	h.hub.Close()
	_, err := Open(t.Context(), model, h.options)
	wantError(t, err, "not in the cache", "cannot reach", "check the network")
	if _, err := os.Stat(h.options.CacheDir); err == nil {
		t.Error("a failure left something in the cache")
	}
}

func TestTheCacheServesWhenTheHubCannot(t *testing.T) {
	for cause, fail := range map[string]func(*testing.T, *fakeHub){
		"HF_HUB_OFFLINE": func(t *testing.T, _ *fakeHub) { t.Setenv("HF_HUB_OFFLINE", "Yes") },
		"cannot reach":   func(_ *testing.T, h *fakeHub) { h.hub.Close() },
		"503": func(_ *testing.T, h *fakeHub) {
			h.on(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(503); return true })
		},
		"does not answer like a model hub": func(_ *testing.T, h *fakeHub) {
			h.on(func(w http.ResponseWriter, _ *http.Request) bool { fmt.Fprint(w, "<html>Sign in"); return true })
		},
		"HF_HUB_ETAG_TIMEOUT": func(t *testing.T, h *fakeHub) {
			t.Setenv("HF_HUB_ETAG_TIMEOUT", "0.05")
			h.on(func(_ http.ResponseWriter, r *http.Request) bool { <-r.Context().Done(); return true })
		},
	} {
		t.Run(cause, func(t *testing.T) {
			h := newFakeHub(t)
			wantFile(t, h.open(t), "model.bin", weights)
			write(t, h.cached("refs", "main"), "\uFEFF"+first+"\r\n")
			fail(t, h)
			repo := h.open(t)
			wantFile(t, repo, "model.bin", weights)
			_, err := repo.Path(t.Context(), "config.json")
			if wantError(t, err, cause); !errors.Is(err, ErrNotCached) || !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("an uncached file gives %v", err)
			}
		})
	}
}

func TestAMirrorThatAnswersWithABare404(t *testing.T) {
	h := newFakeHub(t)
	h.on(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/api/models/"+model+"/revision/main" {
			fmt.Fprintf(w, `{"sha": %q}`, first)
		} else if strings.HasSuffix(r.URL.Path, ".json") {
			w.WriteHeader(http.StatusNotFound)
		} else {
			return false
		}
		return true
	})
	repo := h.open(t)
	wantFile(t, repo, "model.bin", weights)
	if _, err := repo.Path(t.Context(), "config.json"); !errors.Is(err, fs.ErrNotExist) || isDir(h.cached(".no_exist")) {
		t.Errorf("got %v, or the mirror's word was cached", err)
	}
	if _, err := Open(t.Context(), "acme/missing", h.options); !errors.Is(err, ErrNotFound) {
		t.Errorf("a missing model gives %v", err)
	}
}

func TestLocalFoldersNeverInvolveTheHub(t *testing.T) {
	h := newFakeHub(t)
	t.Chdir(t.TempDir())
	write(t, "acme/tiny/config.json", "local")
	repo := h.open(t)
	wantFile(t, repo, "config.json", "local")
	if _, err := repo.Path(t.Context(), "model.bin"); !errors.Is(err, fs.ErrNotExist) || repo.Commit() != "" {
		t.Errorf("got %v and commit %q", err, repo.Commit())
	}
	for _, path := range []string{"./tyny", "../tyny", "~/tyny", "acme/tiny/x", "tyny/", "my model", `models\tyny`, filepath.Join(t.TempDir(), "tyny")} {
		_, err := Open(t.Context(), path, h.options)
		wantError(t, err, path, "no such folder")
	}
	_, err := Open(t.Context(), "acme/tiny/config.json", h.options)
	wantError(t, err, "this is a file")
	_, err = Open(t.Context(), "acme/tiny", Options{Revision: "v2", Offline: true})
	wantError(t, err, "has no revision")
	if requests := h.seen(); len(requests) > 0 {
		t.Errorf("asked the hub for %s", requests[0].URL)
	}

	_, err = Open(t.Context(), "acme/tyny", h.options) // This could be either.
	wantError(t, err, "the folder acme holds no tyny")
}

func TestNamesStayInsideTheirFolder(t *testing.T) {
	h := newFakeHub(t)
	local, err := Open(t.Context(), t.TempDir(), h.options)
	if err != nil {
		t.Fatal(err)
	}
	remote := h.open(t)
	for _, name := range []string{"", ".", "..", "../x", "a/../../x", "/x", `..\x`, "a//b", "a\x00"} {
		for _, repo := range []*Repo{local, remote} {
			if _, err := repo.Path(t.Context(), name); !errors.Is(err, fs.ErrInvalid) {
				t.Errorf("%q: %v", name, err)
			}
		}
	}
	options := h.options
	options.Revision = "../../x"
	_, err = Open(t.Context(), model, options)
	wantError(t, err, "not the name of a branch")

	for _, header := range [][2]string{{first, "../../x"}, {"../../x", "abc"}} {
		h.on(func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("X-Repo-Commit", header[0])
			w.Header().Set("Etag", header[1])
			return true
		})
		_, err := remote.Path(t.Context(), "config.json")
		wantError(t, err, "does not answer like a model hub")
	}
}

func TestTheTokenGoesOnlyToTheHub(t *testing.T) {
	h := newFakeHub(t)
	write(t, filepath.Join(os.Getenv("HF_HOME"), "token"), "hf_file\r\n")
	wantFile(t, h.open(t), "model.bin", weights)
	stores := 0
	for _, r := range h.seen() {
		want := "Bearer hf_file"
		if isStore(r) {
			want = ""
			stores++
		}
		if got := r.Header.Get("Authorization"); got != want {
			t.Errorf("%s%s got %q, want %q", r.Host, r.URL, got, want)
		}
	}
	if stores != 1 {
		t.Errorf("%d requests reached the store", stores)
	}
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// The transport answers every request itself, so none leaves the process.
func TestTheTokenFollowsNoRedirectToARelatedAddress(t *testing.T) {
	isolate(t)
	for _, elsewhere := range []string{"https://cdn.hub.test", "http://hub.test", "https://hub.test:444", "https://hub.test.other.test", "//other.test"} {
		var tokens []string
		transport := transportFunc(func(r *http.Request) (*http.Response, error) {
			response := &http.Response{StatusCode: http.StatusForbidden, Header: http.Header{}, Body: http.NoBody}
			if tokens = append(tokens, r.Header.Get("Authorization")); len(tokens) <= 3 {
				response.StatusCode = http.StatusFound
				response.Header.Set("Location", []string{"/moved", elsewhere + "/a", "/b"}[len(tokens)-1])
			}
			return response, nil
		})
		_, err := Open(t.Context(), model, Options{Endpoint: "https://hub.test", Token: "t", Transport: transport})
		if got := strings.Join(tokens, ","); got != "Bearer t,Bearer t,," || !errors.Is(err, ErrDenied) {
			t.Errorf("by way of %s, the requests bore %q; error = %v", elsewhere, got, err)
		}
	}
}

func TestSettingsComeFromTheEnvironment(t *testing.T) {
	isolate(t)
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("HF_HOME", "")
	t.Setenv("XDG_CACHE_HOME", "")
	for _, c := range [][3]string{ // Each setting overrides those before it.
		{"HF_ENDPOINT", "http://mirror.invalid", ".cache/huggingface/hub"},
		{"XDG_CACHE_HOME", filepath.Join(home, "xdg"), "xdg/huggingface/hub"},
		{"HF_HOME", "~/hf", "hf/hub"},
		{"HF_HUB_CACHE", filepath.Join(home, "own"), "own"},
	} {
		t.Setenv(c[0], c[1])
		o, err := Options{}.withDefaults()
		if err != nil || o.CacheDir != filepath.Join(home, c[2]) || o.Endpoint != "http://mirror.invalid" {
			t.Errorf("with %s: %+v, %v", c[0], o, err)
		}
	}
	write(t, filepath.Join(home, "hf", "token"), "hf_file")
	t.Setenv("HF_TOKEN", "hf_variable\n")
	if o, _ := (Options{}).withDefaults(); o.Token != "hf_variable" {
		t.Errorf("token %q", o.Token)
	}
	_, err := Open(t.Context(), model, Options{Endpoint: "mirror.invalid"})
	wantError(t, err, "HF_ENDPOINT")
}
