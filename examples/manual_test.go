package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	_ "github.com/ingot/ingot/models" // The manual's programs import it, so go.mod must require it.
)

func TestEveryProgramInTheQuickstartPrintsWhatItShows(t *testing.T) {
	for i, l := range testenv.Listings(t, "../docs/quickstart.md") {
		t.Run(strconv.Itoa(i+1), func(t *testing.T) {
			program, want := l.Program, l.Output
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
