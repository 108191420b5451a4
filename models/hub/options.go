package hub

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Options says where models come from and where they are kept. A field left
// zero is taken from the environment, as huggingface_hub takes it.
//
// HF_HUB_ETAG_TIMEOUT and HF_HUB_DOWNLOAD_TIMEOUT give the seconds to wait for
// the hub's answer and for a download's next bytes; both default to 10.
type Options struct {
	// Revision is a branch, a tag or a commit. The default is "main".
	Revision string

	// CacheDir defaults to $HF_HUB_CACHE, $HF_HOME/hub,
	// $XDG_CACHE_HOME/huggingface/hub or ~/.cache/huggingface/hub.
	CacheDir string

	// Endpoint defaults to $HF_ENDPOINT or https://huggingface.co.
	Endpoint string

	// Token defaults to $HF_TOKEN or the file that "hf auth login" writes. It
	// is sent to Endpoint only, never to a host that a redirect names.
	Token string

	// Offline confines the search to the cache, as HF_HUB_OFFLINE=1 does.
	Offline bool

	// Transport defaults to [http.DefaultTransport], which honours HTTPS_PROXY.
	Transport http.RoundTripper

	// Progress is called as a download starts and after each block that
	// arrives, on the goroutine that asked for the file. It is not called for
	// a file that is already cached.
	Progress func(Progress)
}

// Progress says how far one file's download has come.
type Progress struct {
	File  string // the name within the model
	Done  int64  // bytes on disk, those of an earlier run included
	Total int64  // -1 if the server does not say
}

// withDefaults fills o's zero fields from the environment.
func (o Options) withDefaults() (Options, error) {
	home := homeDir()
	if o.CacheDir == "" {
		o.CacheDir = cmp.Or(envPath("HF_HUB_CACHE"), envPath("HUGGINGFACE_HUB_CACHE"), below(home, "hub"))
	}
	if o.CacheDir == "" {
		return o, errors.New("there is no home folder to keep the cache in; set HF_HOME")
	}
	if o.Token == "" && !envBool("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		o.Token = cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"))
		if o.Token == "" {
			// Public models need no token, so an unreadable file is no error.
			o.Token = readLine(cmp.Or(envPath("HF_TOKEN_PATH"), below(home, "token")))
		}
	}
	o.Token = strings.TrimSpace(o.Token)
	if strings.ContainsFunc(o.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return o, errors.New("the token has spaces or characters that are not ASCII; check HF_TOKEN and the token file")
	}
	o.Revision = cmp.Or(o.Revision, "main")
	if !staysInside(o.Revision) {
		return o, fmt.Errorf("revision %q is not the name of a branch, tag or commit", o.Revision)
	}
	o.Endpoint = cmp.Or(o.Endpoint, os.Getenv("HF_ENDPOINT"), "https://huggingface.co")
	o.Offline = o.Offline || envBool("HF_HUB_OFFLINE") || envBool("TRANSFORMERS_OFFLINE")
	if o.Transport == nil {
		o.Transport = http.DefaultTransport
	}
	if o.Progress == nil {
		o.Progress = func(Progress) {}
	}
	return o, nil
}

// homeDir returns the folder that Hugging Face's tools share, or "". It is
// under ~/.cache on every system, so os.UserCacheDir would miss it.
func homeDir() string {
	user, _ := os.UserHomeDir()
	return cmp.Or(envPath("HF_HOME"), below(cmp.Or(envPath("XDG_CACHE_HOME"), below(user, ".cache")), "huggingface"))
}

// below joins name to dir, unless dir is unknown.
func below(dir, name string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, name)
}

// envPath expands a leading ~, which a service file or Dockerfile leaves as it is.
func envPath(name string) string {
	path := os.Getenv(name)
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		if user, err := os.UserHomeDir(); err == nil {
			return user + rest
		}
	}
	return path
}

func envBool(name string) bool {
	return slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(strings.TrimSpace(os.Getenv(name))))
}

func envTimeout(name string) time.Duration {
	seconds, err := strconv.ParseFloat(os.Getenv(name), 64)
	if err != nil || !(seconds > 0) {
		seconds = 10
	}
	const year = 365 * 24 * 3600 // Far from overflowing a Duration.
	return time.Duration(min(seconds, year) * float64(time.Second))
}

// readLine returns the contents of a one-line file, or "" if it cannot be read.
func readLine(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF"))
}
