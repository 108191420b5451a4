// Package scrub takes out of a text what would identify the machine or its user.
package scrub

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Text returns text with only the last element of each absolute path, and
// without the names of this host and user, UUIDs, or the environment's secrets.
func Text(text string) string {
	if text == "" {
		return ""
	}
	return here().text(uuid.ReplaceAllString(withoutSecrets(text, os.Environ()), "<uuid>"))
}

var (
	// uuid also matches the short forms that CUDA_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES take.
	uuid       = regexp.MustCompile(`\b(?:GPU|MIG)-[[:xdigit:]][-[:xdigit:]]*\b|[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
	secretName = regexp.MustCompile(`(?i)TOKEN|SECRET|PASSW|CREDENTIAL|KEY`)
)

// withoutSecrets is for a crash handler that prints the environment. A short value is a setting, not a secret.
func withoutSecrets(text string, environment []string) string {
	for _, entry := range environment {
		if name, value, _ := strings.Cut(entry, "="); len(value) >= 8 && secretName.MatchString(name) {
			text = strings.ReplaceAll(text, value, "<secret>")
		}
	}
	return text
}

// Paths is [Text] for a command, whose other words must stay as they are.
func Paths(text string) string { return here().paths(text) }

var here = sync.OnceValue(func() scrubber {
	home, _ := os.UserHomeDir()
	working, _ := os.Getwd()
	program, _ := os.Executable()
	host, _ := os.Hostname()
	shortHost, _, _ := strings.Cut(host, ".")
	return newScrubber(
		[]string{home, working, filepath.Dir(program), os.TempDir()},
		[]string{host, shortHost},
		[]string{os.Getenv("USER"), os.Getenv("LOGNAME"), os.Getenv("USERNAME"), filepath.Base(home)},
	)
})

type scrubber struct {
	spaced             *strings.Replacer // It closes up the known folders that have spaces, so that path finds them whole.
	path, hosts, users *regexp.Regexp
}

func newScrubber(folders, hosts, users []string) scrubber {
	var pairs []string
	for _, folder := range longestFirst(folders) {
		for _, form := range []string{folder, strings.ReplaceAll(folder, `\`, "/")} {
			pairs = append(pairs, form, strings.ReplaceAll(form, " ", "_"))
		}
	}
	return scrubber{
		spaced: strings.NewReplacer(pairs...),
		path:   regexp.MustCompile(`(^|[\s"'(\[<=:,` + "`" + `])(?:[A-Za-z]:)?[/\\][^\s"':]+[/\\]`),
		hosts:  words(hosts), users: words(users),
	}
}

// longestFirst also drops what is too short to be told from other text.
func longestFirst(list []string) []string {
	list = slices.DeleteFunc(list, func(s string) bool { return len(s) < 2 })
	slices.SortFunc(list, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return list
}

func words(list []string) *regexp.Regexp {
	choices := []string{`[^\s\S]`} // This matches nothing.
	for _, word := range longestFirst(list) {
		choices = append(choices, regexp.QuoteMeta(word))
	}
	return regexp.MustCompile(`(?i)(^|[^\pL\pN])(?:` + strings.Join(choices, "|") + `)($|[^\pL\pN])`)
}

func (s scrubber) paths(text string) string {
	return s.path.ReplaceAllString(s.spaced.Replace(text), "$1…/")
}

func (s scrubber) text(text string) string {
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\r\n", "\n")
	for range 2 { // Two names in a row share the character between them, and a match takes it.
		text = s.hosts.ReplaceAllString(text, "$1\x00h$2")
		text = s.users.ReplaceAllString(s.paths(text), "$1\x00u$2")
	}
	return strings.NewReplacer("\x00h", "<host>", "\x00u", "<user>").Replace(text)
}
