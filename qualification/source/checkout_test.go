package source

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/qualification/receipt"
)

func TestOnlyAChangeToTheSourceMakesAReceiptStale(t *testing.T) {
	program := testenv.Program(t, "git")
	t.Chdir(t.TempDir())
	git := func(args string) string {
		out, err := exec.Command(program, strings.Fields("-c user.name=a -c user.email=a@example.com -c commit.gpgsign=false "+args)...).Output()
		if err != nil {
			t.Fatalf("git %s: %v", args, err)
		}
		return strings.TrimSpace(string(out))
	}
	write := func(name, text string) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(text), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	commit := func() { git("add -A"); git("commit -qm change") }
	git("init -q")
	write("go.mod", "module m\n")
	write("a/a.go", "package a\n")
	write("embed.go", "//go:embed *.txt docs/prompt*.md\n")
	write("docs/prompt.md", "x")
	commit()
	digest, err := Digest(os.DirFS("."))
	if err != nil {
		t.Fatal(err)
	}
	sources := []receipt.Source{{Binding: receipt.Commit, Commit: git("rev-parse HEAD")}, {Binding: receipt.Linked, Digest: digest}}
	check := func(after string, want error) {
		for _, s := range sources {
			if err := Check(t.Context(), "a", s); !errors.Is(err, want) {
				t.Errorf("bound by %s, after %s: got %v, want %v", s.Binding, after, err, want)
			}
		}
	}
	write("README.md", "x")
	write("docs/plot.svg", "x")
	write("receipts/policy.toml", "x")
	write("a/cpu.json", "\ufeff"+`{"arch": "arm64", "format": "ingot-receipt"}`)
	write("a/a.go", "package a\r\n")
	check("writing documents and receipts", nil)
	commit()
	check("committing them", nil)
	write("docs/prompt.md", "y")
	check("changing an embedded document", receipt.ErrStale)
	os.Remove("docs/prompt.md")
	check("removing it", receipt.ErrStale)
	write("docs/prompt.md", "x")
	write("a/new.go", "package a\n")
	check("adding a file", receipt.ErrStale)
	os.Remove("a/new.go")
	write("a/a.go", "package b\n")
	commit()
	check("committing a change", receipt.ErrStale)
	os.Remove("a/a.go")
	check("removing a file", receipt.ErrStale)
	write("a/a.go", "package a\n")
	check("undoing that", nil)
	sources = []receipt.Source{{Binding: receipt.Commit, Commit: strings.Repeat("1", 40)}}
	check("a commit elsewhere", receipt.ErrStale)
}
