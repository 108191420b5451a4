package hub

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"
)

// blockSize bounds the bytes between two progress reports, and between two looks at the context.
const blockSize = 256 << 10

var errDamaged = errors.New("the download is damaged")

// download stores file at path. The caller holds the blob's lock. Until the
// contents are checked they live beside path, where a later call resumes them.
func (r *remote) download(ctx context.Context, file remoteFile, path string) error {
	partial := path + ".incomplete"
	f, err := os.OpenFile(partial, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	t := &transfer{remote: r, file: file, out: f, block: make([]byte, blockSize)}
	if t.done, err = f.Seek(0, io.SeekEnd); err == nil {
		err = t.complete(ctx)
	}
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	switch {
	case err == nil:
		// Where locks do not hold, another process may have finished the same file first.
		if err := os.Rename(partial, path); err != nil && !(errors.Is(err, fs.ErrNotExist) && isFile(path)) {
			return err
		}
		return nil
	case errors.Is(err, errDamaged):
		os.Remove(partial)
		return fmt.Errorf("%w; it was discarded, so try again, and check any proxy or mirror", err)
	case t.done == 0:
		os.Remove(partial)
		return fmt.Errorf("download failed: %w", err)
	case file.size < 0:
		return fmt.Errorf("download interrupted after %d bytes: %w; the next try resumes there", t.done, err)
	}
	return fmt.Errorf("download interrupted after %d of %d bytes: %w; the next try resumes there", t.done, file.size, err)
}

// A transfer fills out with file, over as many requests as it takes.
type transfer struct {
	*remote
	file     remoteFile
	out      *os.File
	done     int64 // bytes in out
	furthest int64 // the greatest done so far; a server that ignores ranges sets done back
	block    []byte
}

func (t *transfer) complete(ctx context.Context) error {
	inherited := t.done > 0
	err := retry(ctx, func() error { return t.request(ctx) })
	if err == nil {
		err = t.verify(ctx)
	}
	if inherited && errors.Is(err, errDamaged) {
		// The fault may lie in the bytes that an earlier run left.
		if err := t.restart(); err != nil {
			return err
		}
		t.furthest = 0
		return t.complete(ctx)
	}
	if err != nil {
		return err
	}
	return t.out.Sync()
}

func (t *transfer) restart() error {
	if t.done == 0 {
		return nil // Where locks do not hold, anything there is another process's work, and may have its final name.
	}
	t.done = 0
	return t.out.Truncate(0)
}

// request asks for the rest of the file. It starts at the hub each time,
// because the signed address that the hub redirects to expires.
func (t *transfer) request(ctx context.Context) error {
	t.report()
	if t.file.size >= 0 && t.done >= t.file.size {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(t.stallTimeout, func() {
		cancel(fmt.Errorf("no data for %v (HF_HUB_DOWNLOAD_TIMEOUT)", t.stallTimeout))
	})
	defer stall.Stop()

	response, err := t.send(ctx, http.MethodGet, t.filePath(t.file.commit, t.file.name), t.done)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		err = t.restart()
	case status == http.StatusPartialContent && strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", t.done)):
	case status == http.StatusPartialContent, status == http.StatusRequestedRangeNotSatisfiable:
		err = cmp.Or(t.restart(), transient(errors.New("the server did not send the range that was asked for")))
	case status < 400, status == http.StatusNotFound:
		err = fmt.Errorf("the file is listed, but %s; try again later", describe(response))
	default:
		err = t.refusal(response)
	}
	if err != nil {
		return err
	}
	return t.receive(ctx, response.Body, stall)
}

// receive appends body to out. The stall timer runs only while it waits for the network.
func (t *transfer) receive(ctx context.Context, body io.Reader, stall *time.Timer) error {
	for {
		stall.Reset(t.stallTimeout)
		n, readErr := body.Read(t.block)
		stall.Stop()
		if t.file.size >= 0 && t.done+int64(n) > t.file.size {
			return fmt.Errorf("%w: the server sent more than the %d bytes it announced", errDamaged, t.file.size)
		}
		if n > 0 {
			if _, err := t.out.WriteAt(t.block[:n], t.done); err != nil {
				return fmt.Errorf("%w; free some space, or set HF_HUB_CACHE to a folder with room", err)
			}
			t.done += int64(n)
			t.report()
		}
		if readErr == io.EOF && t.done >= t.file.size {
			return nil
		}
		if readErr != nil {
			advanced := t.done > t.furthest
			t.furthest = max(t.furthest, t.done)
			return &transientError{error: fmt.Errorf("the connection broke: %w", cmp.Or(context.Cause(ctx), readErr)), advanced: advanced}
		}
	}
}

func (t *transfer) report() { t.progress(Progress{t.file.name, t.done, t.file.size}) }

// verify checks what is on disk against the announced size and, where the etag is a hash, against that.
func (t *transfer) verify(ctx context.Context) error {
	if t.file.size >= 0 && t.done != t.file.size {
		return fmt.Errorf("%w: it has %d bytes, not %d", errDamaged, t.done, t.file.size)
	}
	var sum hash.Hash
	switch {
	case isHex(t.file.etag, 2*sha256.Size):
		sum = sha256.New()
	case isHex(t.file.etag, 2*sha1.Size):
		sum = sha1.New()
		fmt.Fprintf(sum, "blob %d\x00", t.done) // Git hashes this header with the contents.
	default:
		return nil
	}
	for offset := int64(0); offset < t.done; offset += blockSize {
		block := t.block[:min(blockSize, t.done-offset)]
		if _, err := t.out.ReadAt(block, offset); err != nil || ctx.Err() != nil {
			return cmp.Or(err, context.Cause(ctx))
		}
		sum.Write(block)
	}
	if got := hex.EncodeToString(sum.Sum(nil)); got != t.file.etag {
		return fmt.Errorf("%w: its checksum is %s, not %s", errDamaged, got, t.file.etag)
	}
	return nil
}
