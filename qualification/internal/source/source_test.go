package source

import (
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
		"README.md": false, "ops/README.md": false, "docs/plot.svg": false, "receipts/cpu.json": false, "receipt.json": false,
		"go.work.sum": false, ".git/HEAD": false, "bin/ingot": false, "ops/ops.test": false, "ops/testdata/__pycache__/a.pyc": false,
	} {
		if changed := digestWith(t, name, "x") != unchanged; changed != counts {
			t.Errorf("writing %s changed the digest: got %t, want %t", name, changed, counts)
		}
	}
	if digestWith(t, "ops/a.go", "x") == digestWith(t, "ops/a2.go", "x") {
		t.Error("renaming a file left the digest as it was")
	}
}

func TestAnotherFolderHasNoDigest(t *testing.T) {
	if digest, err := Digest(fstest.MapFS{"notes.txt": {}}); err == nil {
		t.Errorf("got %s, want an error", digest)
	}
}
