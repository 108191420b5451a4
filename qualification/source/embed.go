package source

import (
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/ingot/ingot/qualification/receipt"
)

// An embedding is one pattern of a go:embed directive, and the folder of its package.
type embedding struct {
	folder, pattern string
	all             bool // It takes the files below a folder whose names begin with . or _ too.
}

var (
	embedLine = regexp.MustCompile(`(?m)^[ \t]*//go:embed[ \t](.*)`)
	embedWord = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`|\\S+")
)

// embeddings returns what a file puts in a program. A test may embed the manual, and is no part of one.
func embeddings(name string, text []byte) (list []embedding) {
	if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
		return nil
	}
	for _, line := range embedLine.FindAllSubmatch(text, -1) {
		for _, word := range embedWord.FindAllString(string(line[1]), -1) {
			if bare, err := strconv.Unquote(word); err == nil {
				word = bare
			}
			pattern, all := strings.CutPrefix(word, "all:")
			list = append(list, embedding{path.Dir(name), pattern, all})
		}
	}
	return list
}

// takes reports whether e would embed a file of that name.
func (e embedding) takes(name string) bool {
	name, inside := strings.CutPrefix(name, e.folder+"/")
	if !inside && e.folder != "." || e.pattern == "" || !receipt.Match(e.pattern, name) {
		return false
	}
	below := "/" + path.Join(strings.Split(name, "/")[strings.Count(e.pattern, "/")+1:]...)
	return e.all || !strings.Contains(below, "/.") && !strings.Contains(below, "/_")
}

// files returns those that e embeds now. Go would refuse to build with a pattern or a folder that cannot be read.
func (e embedding) files(checkout fs.FS) (names []string) {
	folder, err := fs.Sub(checkout, e.folder)
	if err != nil {
		return nil
	}
	matches, _ := fs.Glob(folder, e.pattern)
	for _, match := range matches {
		fs.WalkDir(checkout, path.Join(e.folder, match), func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && e.takes(name) {
				names = append(names, name)
			}
			return nil
		})
	}
	return names
}
