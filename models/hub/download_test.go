package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// sendPart starts a proper answer, sends at most n bytes of it, and reports whether any remain.
func sendPart(w http.ResponseWriter, r *http.Request, n int) (more bool) {
	offset := 0
	fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &offset)
	w.Header().Set("Content-Length", fmt.Sprint(len(weights)-offset))
	if offset > 0 {
		w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", offset, len(weights)-1, len(weights)))
		w.WriteHeader(http.StatusPartialContent)
	}
	io.WriteString(w, weights[offset:min(offset+n, len(weights))])
	w.(http.Flusher).Flush()
	return offset+n < len(weights)
}

// wantBlobs checks the names under blobs, and that the weights have no name in the snapshot.
func (h *fakeHub) wantBlobs(t *testing.T, want ...string) {
	t.Helper()
	got, _ := fs.Glob(os.DirFS(h.cached("blobs")), "*")
	if _, err := os.Lstat(h.cached("snapshots", first, "model.bin")); err == nil || !slices.Equal(got, want) {
		t.Errorf("blobs %v, want %v; the snapshot's entry: %v", got, want, err)
	}
}

func TestADownloadOutlastsManyBrokenConnections(t *testing.T) {
	h := newFakeHub(t)
	h.onStore(func(w http.ResponseWriter, r *http.Request) { sendPart(w, r, 100_000) })
	var reports []int64
	h.options.Progress = func(p Progress) {
		if reports = append(reports, p.Done); p.File != "model.bin" || p.Total != int64(len(weights)) {
			t.Errorf("progress %+v", p)
		}
	}
	wantFile(t, h.open(t), "model.bin", weights)
	if ranges := h.ranges(); len(ranges) != 7 || ranges[6] != "bytes=600000-" {
		t.Errorf("asked for %q", ranges)
	}
	if reports[0] != 0 || !slices.IsSorted(reports) || reports[len(reports)-1] != int64(len(weights)) {
		t.Errorf("progress went %v", reports)
	}
}

func TestAnInterruptedDownloadSaysWhyAndResumes(t *testing.T) {
	for cause, then := range map[string]func(*http.Request){
		"the connection broke":    func(*http.Request) {},
		"HF_HUB_DOWNLOAD_TIMEOUT": func(r *http.Request) { <-r.Context().Done() },
		"context canceled":        func(r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(cause, func(t *testing.T) {
			h := newFakeHub(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if cause == "HF_HUB_DOWNLOAD_TIMEOUT" {
				t.Setenv(cause, "0.2")
			}
			h.options.Progress = func(p Progress) {
				if cause == "context canceled" && p.Done == 1000 {
					cancel()
				}
			}
			h.onStore(func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Range") == "" {
					sendPart(w, r, 1000)
				} else {
					sendPart(w, r, 0)
				}
				then(r)
			})
			_, err := h.open(t).Path(ctx, "model.bin")
			wantError(t, err, "model.bin", "interrupted after 1000 of 680000 bytes", cause)
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, context.Canceled) != (ctx.Err() != nil) {
				t.Errorf("%v matches the wrong errors", err)
			}
			h.wantBlobs(t, weightsHash+".incomplete")

			t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "")
			h.on(nil)
			h.seen()
			wantFile(t, h.open(t), "model.bin", weights)
			if ranges := h.ranges(); !slices.Equal(ranges, []string{"bytes=1000-"}) {
				t.Errorf("asked for %q", ranges)
			}
		})
	}
}

func TestWhateverAnEarlierRunLeftTheFileComesOutRight(t *testing.T) {
	for name, c := range map[string]struct {
		suffix, contents string
		ranges           []string
	}{
		"all of it":        {".incomplete", weights, nil},
		"wrong bytes":      {".incomplete", "junk", []string{"bytes=4-", ""}},
		"too many bytes":   {".incomplete", weights + "!", []string{""}},
		"a blob":           {"", weights, nil},
		"a truncated blob": {"", weights[:10], []string{""}},
	} {
		t.Run(name, func(t *testing.T) {
			h := newFakeHub(t)
			write(t, h.cached("blobs", weightsHash+c.suffix), c.contents)
			wantFile(t, h.open(t), "model.bin", weights)
			if ranges := h.ranges(); !slices.Equal(ranges, c.ranges) {
				t.Errorf("asked for %q, want %q", ranges, c.ranges)
			}
		})
	}
}

func TestAServerThatIgnoresRanges(t *testing.T) {
	h := newFakeHub(t)
	write(t, h.cached("blobs", weightsHash+".incomplete"), weights[:10])
	h.onStore(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, weights) })
	wantFile(t, h.open(t), "model.bin", weights)

	h = newFakeHub(t)
	h.onStore(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, weights[:10]) })
	_, err := h.open(t).Path(t.Context(), "model.bin") // Starting over each time is no progress.
	wantError(t, err, "interrupted after 10 of")
}

func TestWrongContentsAreDiscarded(t *testing.T) {
	for _, c := range [][3]string{
		{"model.bin", "x" + weights[1:], "checksum"},
		{"model.bin", weights + "x", "more than the 680000 bytes"},
		{"config.json", "[]\n", "checksum"},
	} {
		h := newFakeHub(t)
		h.on(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodGet {
				io.WriteString(w, c[1])
			}
			return r.Method == http.MethodGet
		})
		_, err := h.open(t).Path(t.Context(), c[0])
		wantError(t, err, c[0], c[2])
		h.wantBlobs(t)
	}
}

func TestAFailingStoreIsNotAMissingFile(t *testing.T) {
	h := newFakeHub(t)
	repo := h.open(t)
	h.onStore(http.NotFound)
	for _, cause := range []string{"404", "cannot reach " + h.store.Listener.Addr().String()} {
		_, err := repo.Path(t.Context(), "model.bin")
		if wantError(t, err, cause); errors.Is(err, fs.ErrNotExist) || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%v passes for a missing file, or shows the signed address", err)
		}
		h.wantBlobs(t)
		h.store.Close()
	}
}

func TestPassingFaultsAreRetried(t *testing.T) {
	h := newFakeHub(t)
	var count atomic.Int32
	h.on(func(w http.ResponseWriter, r *http.Request) bool {
		status := []int{0, 500, 429}[count.Load()%3]
		if !strings.Contains(r.URL.Path, "/resolve/") {
			return false
		}
		if count.Add(1); status != 0 {
			w.WriteHeader(status)
		}
		return status != 0
	})
	wantFile(t, h.open(t), "model.bin", weights)
	if count.Load() != 7 {
		t.Errorf("%d requests, want three good ones with two faults between each", count.Load())
	}
}

func TestFillersOfOneCacheDownloadOnce(t *testing.T) {
	h := newFakeHub(t)
	h.onStore(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(100 * time.Millisecond) // lets the others reach the lock
		sendPart(w, r, len(weights))
	})
	var group sync.WaitGroup
	for range 6 {
		repo := h.open(t)
		group.Go(func() {
			if got, err := fs.ReadFile(repo.FS(t.Context()), "model.bin"); string(got) != weights {
				t.Errorf("got %d bytes, %v", len(got), err)
			}
		})
	}
	group.Wait()
	if ranges := h.ranges(); len(ranges) != 1 {
		t.Errorf("%d downloads", len(ranges))
	}
}

func TestWaitingForAnotherFillerCanBeCancelled(t *testing.T) {
	h := newFakeHub(t)
	unlock, err := newCache(h.options.CacheDir, model).lock(t.Context(), weightsHash)
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := h.open(t).Path(ctx, "model.bin"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	if left, _ := filepath.Glob(h.cached("blobs", "*")); len(left) > 0 {
		t.Errorf("wrote %v without the lock", left)
	}
}

// Some network file systems grant a lock to everyone, so two processes write one partial file.
func TestAFillerThatNoLockHeldBackSparesTheFinishedFile(t *testing.T) {
	for _, sent := range []int{1000, len(weights)} {
		h := newFakeHub(t)
		remote, blob := h.open(t).snapshot.remote, filepath.Join(t.TempDir(), weightsHash)
		file := remoteFile{"model.bin", first, weightsHash, int64(len(weights))}
		h.onStore(func(w http.ResponseWriter, r *http.Request) {
			h.on(nil)
			if err := remote.download(t.Context(), file, blob); err != nil { // The other overtakes this one.
				t.Error(err)
			}
			h.onStore(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
			sendPart(w, r, sent)
		})
		err := remote.download(t.Context(), file, blob)
		if got, _ := os.ReadFile(blob); string(got) != weights || (err == nil) != (sent == len(weights)) {
			t.Errorf("the slower got %d bytes and the error %v; the blob has %d of %d", sent, err, len(got), len(weights))
		}
	}
}
