package hub

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A remote speaks the hub's HTTP protocol for one repository.
type remote struct {
	endpoint      *url.URL
	model, token  string
	transport     http.RoundTripper
	progress      func(Progress)
	answerTimeout time.Duration
	stallTimeout  time.Duration
}

func newRemote(model string, o Options) (*remote, error) {
	endpoint, err := url.Parse(strings.TrimRight(o.Endpoint, "/"))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("the endpoint is not an http:// or https:// address; check HF_ENDPOINT")
	}
	return &remote{
		endpoint: endpoint, model: model, token: o.Token, transport: o.Transport, progress: o.Progress,
		answerTimeout: envTimeout("HF_HUB_ETAG_TIMEOUT"),
		stallTimeout:  envTimeout("HF_HUB_DOWNLOAD_TIMEOUT"),
	}, nil
}

func (r *remote) host() string { return r.endpoint.Host }

// A remoteFile is what the hub says about a file before sending it.
type remoteFile struct {
	name, commit string
	etag         string // on the hub, the SHA-256 of a large file or the Git object ID of a small one
	size         int64  // -1 if unknown
}

// resolve returns the commit that revision names. The hub gives it with any
// answer about a file, even "absent"; a mirror that does not is asked through the API.
func (r *remote) resolve(ctx context.Context, revision string) (string, error) {
	file, err := r.stat(ctx, revision, "config.json")
	absent, ok := errors.AsType[*absentError](err)
	if !ok {
		return file.commit, err
	}
	if isCommit(absent.commit) {
		return absent.commit, nil
	}

	ctx, cancel := r.awaitAnswer(ctx)
	defer cancel()
	response, err := r.send(ctx, http.MethodGet, "/api/models/"+r.model+"/revision/"+url.PathEscape(revision), 0)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if err := r.refusal(response); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	var info struct{ SHA string }
	if json.NewDecoder(io.LimitReader(response.Body, 16<<20)).Decode(&info) != nil || !isCommit(info.SHA) {
		return "", r.noSuchModel()
	}
	return info.SHA, nil
}

// An etag becomes a file name in the cache.
var safeETag = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

// stat asks about a file without fetching it.
func (r *remote) stat(ctx context.Context, revision, name string) (remoteFile, error) {
	ctx, cancel := r.awaitAnswer(ctx)
	defer cancel()
	response, err := r.send(ctx, http.MethodHead, r.filePath(revision, name), 0)
	if err != nil {
		return remoteFile{}, err
	}
	response.Body.Close()
	if err := r.refusal(response); err != nil {
		return remoteFile{}, err
	}
	header := response.Header
	etag := cmp.Or(header.Get("X-Linked-Etag"), header.Get("Etag"))
	file := remoteFile{name, header.Get("X-Repo-Commit"), strings.Trim(strings.TrimPrefix(etag, "W/"), `"`), -1}
	if size, err := strconv.ParseInt(header.Get("X-Linked-Size"), 10, 64); err == nil && size >= 0 {
		file.size = size
	} else if response.StatusCode == http.StatusOK {
		file.size = response.ContentLength
	}
	if !isCommit(file.commit) || !safeETag.MatchString(file.etag) {
		return remoteFile{}, fmt.Errorf("%s does not answer like a model hub (commit %q, etag %q); check HF_ENDPOINT and any proxy",
			r.host(), file.commit, file.etag)
	}
	return file, nil
}

func (r *remote) awaitAnswer(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, r.answerTimeout, fmt.Errorf("no answer within %v (HF_HUB_ETAG_TIMEOUT)", r.answerTimeout))
}

func (r *remote) filePath(revision, name string) string {
	return "/" + r.model + "/resolve/" + url.PathEscape(revision) + "/" + strings.ReplaceAll(url.PathEscape(name), "%2F", "/")
}

// send requests a path below the endpoint, from the given byte on.
func (r *remote) send(ctx context.Context, method, path string, offset int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.endpoint.String()+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "ingot")
	request.Header.Set("Accept-Encoding", "identity") // Sizes and offsets count the file's own bytes.
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	client := http.Client{Transport: r.transport, CheckRedirect: r.redirect}
	response, err := client.Do(request)
	if err == nil {
		return response, nil
	}
	host := r.host()
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // The URL of a redirect is signed, so it stays out of messages.
		if u, err := url.Parse(failed.URL); err == nil && u.Host != "" {
			host = u.Host
		}
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, fmt.Errorf("cannot trust %s: %w; check the system's certificates and any proxy", host, err)
	}
	return nil, transient(fmt.Errorf("cannot reach %s: %w; check the network and HF_ENDPOINT", host, cmp.Or(context.Cause(ctx), err)))
}

// redirect decides how to go on from a redirect. net/http alone would pass the
// token to a subdomain, or to another port or scheme of the same host.
func (r *remote) redirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) >= 10 {
		return errors.New("too many redirects")
	}
	elsewhere := next.URL.Scheme != r.endpoint.Scheme || next.URL.Host != r.endpoint.Host
	if elsewhere {
		next.Header.Del("Authorization")
	}
	// A large file's description is on the hub's redirect, not on the store's answer.
	header := next.Response.Header
	if next.Method == http.MethodHead && header.Get("X-Repo-Commit") != "" && (elsewhere || header.Get("X-Linked-Size") != "") {
		return http.ErrUseLastResponse
	}
	return nil
}

// refusal returns the error that a response stands for, if any.
func (r *remote) refusal(response *http.Response) error {
	status, code := response.StatusCode, response.Header.Get("X-Error-Code")
	switch {
	case status < 400:
		return nil
	case code == "GatedRepo":
		return fmt.Errorf("%w: the model is gated; accept its terms at %s/%s and set HF_TOKEN to a token of that account",
			ErrDenied, r.endpoint.Redacted(), r.model)
	case code == "RevisionNotFound":
		return fmt.Errorf("%w: %s has the model but not that revision; check the branch, tag or commit", ErrNotFound, r.host())
	case code == "RepoNotFound", status == http.StatusUnauthorized && r.token == "":
		return r.noSuchModel() // The hub does not tell strangers whether a model is missing or private.
	case code == "EntryNotFound", status == http.StatusNotFound:
		return &absentError{response.Header.Get("X-Repo-Commit")}
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("%w: %s; check the model's name, and that HF_TOKEN is valid and may read it", ErrDenied, describe(response))
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= 500:
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
		return &transientError{error: fmt.Errorf("%s; try again later", describe(response)), wait: time.Duration(seconds) * time.Second}
	}
	return errors.New(describe(response))
}

func (r *remote) noSuchModel() error {
	return fmt.Errorf("%w: it is neither a local folder nor a model on %s; check the spelling, and set HF_TOKEN if the model is private",
		ErrNotFound, r.host())
}

func describe(response *http.Response) string {
	text := "the server answered " + response.Status
	if message := response.Header.Get("X-Error-Message"); message != "" {
		text += fmt.Sprintf(" (%.200q)", message)
	}
	return text
}

// An absentError says that the server has no such file.
type absentError struct {
	commit string // set by the hub; a mirror's bare 404 is not worth remembering
}

func (*absentError) Error() string { return fs.ErrNotExist.Error() }
func (*absentError) Unwrap() error { return fs.ErrNotExist }
