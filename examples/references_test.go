package examples

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^```.*?^```$")
	codeSpan  = regexp.MustCompile("`[^`]*`")
)

func pages(t *testing.T) []string { return glob(t, "../*.md", "../docs/*.md") }

// prose returns a page without its blocks of code.
func prose(t *testing.T, path string) string { return codeBlock.ReplaceAllString(read(t, path), "") }

// matches returns what the first group of pattern finds in text, sorted and each once.
func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, path := range pages(t) {
		for _, link := range matches(`\]\(([\w./#-]+)\)`, codeSpan.ReplaceAllString(prose(t, path), "")) {
			file, anchor, _ := strings.Cut(link, "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if anchor != "" && !slices.ContainsFunc(matches(`(?m)^#+ (.*)`, prose(t, target)), func(heading string) bool {
				return anchor == strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
			}) {
				t.Errorf("%s: no heading for %s", path, link)
			}
		}
	}
	readme := read(t, "../README.md")
	for _, path := range glob(t, "../docs/*.md") {
		if name := filepath.Base(path); !strings.Contains(readme, "(docs/"+name+") |") {
			t.Errorf("the README's table lacks %s", name)
		}
	}
}

func TestTheManualNamesOnlyWhatTheAPIRecordHas(t *testing.T) {
	record := read(t, "../api.txt")
	packages, names := map[string]bool{}, map[string]bool{"nn.Module": true} // That one is PyTorch's.
	for _, line := range regexp.MustCompile(`(?m)^pkg (?:\S*[/-])?(\w+), (?:const|func|type|var) (\w+)`).FindAllStringSubmatch(record, -1) {
		packages[line[1]], names[line[1]+"."+line[2]] = true, true
	}
	command := regexp.MustCompile("(?m)(?:^|[` /])(ingot (?:receipt )?[a-z]+) ([^`#\n]*)")
	for _, path := range pages(t) {
		for _, name := range matches(`[^\w.](\w+\.[A-Z]\w*)`, prose(t, path)) {
			if owner, _, _ := strings.Cut(name, "."); packages[owner] && !names[name] {
				t.Errorf("%s: there is no %s", path, name)
			}
		}
		for _, call := range command.FindAllStringSubmatch(read(t, path), -1) {
			for _, flag := range matches(`(--[a-z-]+)`, call[2]) {
				if flag != "--help" && !regexp.MustCompile("(?m)^cmd "+call[1]+", flag "+flag+"( |$)").MatchString(record) {
					t.Errorf("%s: %s has no flag %s", path, call[1], flag)
				}
			}
		}
	}
}

func TestTheManualListsEveryVariableAndMetric(t *testing.T) {
	record := read(t, "../api.txt")
	for _, list := range []struct{ page, pattern, kind string }{
		{"environment.md", `(INGOT_\w+)`, "variable"},
		{"serving.md", `(ingot_\w+)`, "metric"},
	} {
		listed, used := matches(list.pattern, read(t, "../docs/"+list.page)), matches("(?m)^"+list.kind+" "+list.pattern, record)
		if len(used) == 0 || !slices.Equal(listed, used) {
			t.Errorf("%s lists\n%s\nbut api.txt has\n%s", list.page, listed, used)
		}
	}
}
