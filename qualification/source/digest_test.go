package source

import (
	"io/fs"
	"testing"
	"testing/fstest"
)

func digestWith(t *testing.T, name, text string) string {
	t.Helper()
	checkout := fstest.MapFS{"go.work": {}, "ops/add.go": {Data: []byte("package ops")}}
	checkout[name] = &fstest.MapFile{Data: []byte(text)}
	digest, err := Digest(checkout)
	if err != nil {
		t.Fatal(err)
	}
	return digest
}

func TestOnlySourceChangesTheDigest(t *testing.T) {
	unchanged := digestWith(t, "go.work", "")
	for name, counts := range map[string]bool{
		"go.work": true, "ops/add.go": true, "ops/go.mod": true, "ops/add_amd64.s": true, "ops/docs/embedded.json": true, "scripts/qualify": true,
		"docs/docs.go": true, "receipts/store/add_amd64.s": true, "bin/tool/main.go": true,
		"README.md": false, "ops/README.md": false, "docs/plot.svg": false, "receipts/cpu.json": false, "receipt.json": false,
		"go.work.sum": false, ".git/HEAD": false, "bin/ingot": false, "dist/v0.1.0/modules/v0.1.0.mod": false, "docs/tool/go.mod": true, "ops/ops.test": false, "ops/testdata/__pycache__/a.pyc": false,
	} {
		if changed := digestWith(t, name, "x") != unchanged; changed != counts {
			t.Errorf("writing %s changed the digest: got %t, want %t", name, changed, counts)
		}
	}
	if digestWith(t, "ops/a.go", "x") == digestWith(t, "ops/a2.go", "x") {
		t.Error("renaming a file left the digest as it was")
	}
}

func TestAModulesDigestIgnoresReceiptsProgramsAndLineEndings(t *testing.T) {
	digest := func(name, text string) string {
		module := fstest.MapFS{"go.mod": {}, "main.go": {Data: []byte("package main\n")}}
		module[name] = &fstest.MapFile{Data: []byte(text)}
		digest, err := Digest(module)
		if err != nil {
			t.Fatal(err)
		}
		return digest
	}
	for _, c := range []struct {
		name, text string
		counts     bool
	}{
		{"main.go", "package main\r\n", false},
		{"main.go", "package other\n", true},
		{"config.json", `{"format": "mine"}`, true},
		{"release/cpu.json", "{\r\n\t\"format\": \"ingot-receipt\",", false},
		{"app", "\x7fELF\x00", false},
		{"app.exe", "MZ\x00", false},
		{"kernel.cubin", "\x7fELF\x00", true},
	} {
		if changed := digest(c.name, c.text) != digest("go.mod", ""); changed != c.counts {
			t.Errorf("writing %q to %s changed the digest: got %t, want %t", c.text, c.name, changed, c.counts)
		}
	}
}

func TestAnotherFolderHasNoDigest(t *testing.T) {
	if digest, err := Digest(fstest.MapFS{"notes.txt": {}}); err == nil {
		t.Errorf("got %s, want an error", digest)
	}
}

func TestWhatAProgramEmbedsOrImportsThroughALinkCounts(t *testing.T) {
	digest := func(name string) string {
		module := fstest.MapFS{
			"go.mod":       {},
			"main.go":      {Data: []byte("var (\r\n\t//go:embed prompts/*.md \"my notes.md\" .env bin/helper\r\n")},
			"main_test.go": {Data: []byte("//go:embed README.md\n")},
			"web/web.go":   {Data: []byte("//go:embed pages all:static\n")},
			"shared":       {Mode: fs.ModeSymlink, Data: []byte(".store")},
			".store/loop":  {Mode: fs.ModeSymlink, Data: []byte(".")},
		}
		if name != "" {
			module[name] = &fstest.MapFile{Data: []byte("\x7fELF")}
		}
		digest, err := Digest(module)
		if err != nil {
			t.Fatal(err)
		}
		return digest
	}
	for name, counts := range map[string]bool{
		"prompts/system.md": true, "my notes.md": true, ".env": true, "bin/helper": true,
		"web/pages/a/help.md": true, "web/static/.well-known/a": true, ".store/a.go": true,
		"README.md": false, "prompts/old/system.md": false, "web/pages/.DS_Store": false, "pages/help.md": false, ".store/weights.bin": false,
	} {
		if changed := digest(name) != digest(""); changed != counts {
			t.Errorf("writing %s changed the digest: got %t, want %t", name, changed, counts)
		}
	}
}
