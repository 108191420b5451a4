package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	_ "github.com/ingot/ingot/models" // The manual's programs import it, so go.mod must require it.
)

// A listing is a whole program in the manual, and the text block after it that shows what it prints.
var listing = regexp.MustCompile("(?s)```go\n(package main\n.*?)```\n\n```text\n(.*?)```")

func TestEveryProgramInTheQuickstartPrintsWhatItShows(t *testing.T) {
	text, err := os.ReadFile("../docs/quickstart.md")
	if err != nil {
		t.Fatal(err)
	}
	page := strings.ReplaceAll(string(text), "\r\n", "\n")
	listings := listing.FindAllStringSubmatch(page, -1)
	if n := strings.Count(page, "```go\n"); n == 0 || n != len(listings) {
		t.Fatalf("%d of the page's %d Go blocks are programs followed by their output", len(listings), n)
	}
	for i, l := range listings {
		t.Run(strconv.Itoa(i+1), func(t *testing.T) {
			program, want := l[1], l[2]
			if strings.Contains(program, "models.Load") {
				testenv.Models(t)
			}
			path := filepath.Join(t.TempDir(), "main.go")
			if err := os.WriteFile(path, []byte(program), 0o666); err != nil {
				t.Fatal(err)
			}
			var stderr strings.Builder
			command := exec.CommandContext(t.Context(), "go", "run", path)
			command.Stderr = &stderr
			if got, err := command.Output(); err != nil || string(got) != want {
				t.Errorf("error %v, printed\n%s%s\nwant\n%s", err, got, &stderr, want)
			}
		})
	}
}
