package main

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
)

func TestEmbedRefusesWrongCallsBeforeAnyDownload(t *testing.T) {
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	latin1 := filepath.Join(t.TempDir(), "latin1")
	if err := os.WriteFile(latin1, []byte("tea\ncaf\xe9\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{nil, 2, "give some texts"},
		{[]string{"--file", "f", "text"}, 2, "or else --file"},
		{[]string{"--quantize", "q3", "text"}, 2, "use q8_0 or q4_0"},
		{[]string{"--dimensions", "-1", "text"}, 2, "--dimensions"},
		{[]string{"--file", "absent.txt"}, 1, "absent.txt"},
		{[]string{"--file", latin1}, 1, "line 2 is not UTF-8"},
	} {
		status, stdout, stderr := ingot(t, append([]string{"embed", "--model", "someone/absent"}, c.args...)...)
		if status != c.status || stdout != "" || !strings.Contains(stderr, c.want) {
			t.Errorf("%q: status %d, stdout %q, stderr %q; want %d and %q", c.args, status, stdout, stderr, c.status, c.want)
		}
	}
}

func TestEmbedPrintsTheSameVectorsForArgumentsAndForLines(t *testing.T) {
	testenv.Models(t)
	embed := func(args ...string) (vectors [][]float64) {
		status, stdout, stderr := ingot(t, append([]string{"embed", "--model", "sentence-transformers/all-MiniLM-L6-v2", "--strict"}, args...)...)
		if err := json.Unmarshal([]byte(stdout), &vectors); err != nil || status != 0 || !strings.Contains(stderr, "text 3 was cut to the model's 256 tokens") {
			t.Fatalf("status %d, %v, stderr %q", status, err, stderr)
		}
		return vectors
	}
	texts := []string{"This is an example sentence", "", strings.Repeat("long ", 300)}
	vectors := embed(append([]string{"--json"}, texts...)...)
	// As sentence-transformers gives them.
	if len(vectors) != 3 || len(vectors[0]) != 384 || math.Abs(vectors[0][0]-0.067657) > 1e-5 || math.Abs(vectors[0][1]-0.063496) > 1e-5 {
		t.Errorf("got %d vectors, the first starting %v", len(vectors), vectors[0][:2])
	}
	file := filepath.Join(t.TempDir(), "texts")
	if err := os.WriteFile(file, []byte("\ufeff"+strings.Join(texts, "\r\n")+"\r\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(embed("--file", file), vectors) {
		t.Error("a file's lines give other vectors")
	}
}
