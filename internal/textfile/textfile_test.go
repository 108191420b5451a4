package textfile

import (
	"strings"
	"testing"
)

func TestEachEncodingGivesTheSameText(t *testing.T) {
	for _, saved := range []string{"é🙂", "\ufeffé🙂", "\xff\xfe\xe9\x00\x3d\xd8\x42\xde", "\xfe\xff\x00\xe9\xd8\x3d\xde\x42"} {
		if text, err := Read(strings.NewReader(saved)); string(text) != "é🙂" {
			t.Errorf("%q gives %q (%v)", saved, text, err)
		}
	}
}

func TestAFaultIsNamedInTheFilesTerms(t *testing.T) {
	type Sizes struct {
		Width int `json:"width"`
	}
	for saved, want := range map[string]string{
		" \n":                                  "is empty",
		"\xff\xfe{\x00}":                       "cut short",
		"{\"caf\xe9\": 1}":                     "not UTF-8",
		"\ufeff\n<!DOCTYPE html>":              "web page",
		"version https://git-lfs.github.com\n": "git lfs pull",
		"{\n\"width\": 1,\n}":                  "line 3: ",
		"{\n\"wid\n":                           "line 2: ",
		`{"width": 8.0}`:                       "width has a JSON number 8.0 where a plain whole number belongs",
		`[]`:                                   "the file has a JSON array where an object belongs",
	} {
		text, err := Read(strings.NewReader(saved))
		if err == nil {
			err = Unmarshal(text, new(struct{ Sizes }))
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "Sizes") {
			t.Errorf("%q: error = %v, want %q", saved, err, want)
		}
	}
}

func TestWhatStandsInPlaceOfWeightsIsNamed(t *testing.T) {
	for start, want := range map[string]string{
		"PK\x03\x04\x00\x00\x08\x08":                   "torch.save",
		"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19.":   "pickle", // PyTorch before 1.6.
		"\x80\x04\x95\x0a\x00\x00\x00\x00\x00\x00\x00": "pickle",
		"<?xml version=\"1.0\"?>\n<Error>":             "error message",
		"Entry not found":                              "error message",
		"\r\n<HTML>":                                   "web page",
		"version https://git-lfs.github.com/spec/v1":   "Git LFS",
		"\x80\x02\x00\x00\x00\x00\x00\x00{":            "", // A safetensors header of 640 bytes.
		"GGUF":                                         "",
		"":                                             "",
	} {
		if what, next := NotWeights([]byte(start)); !strings.Contains(what, want) || (what == "") != (want == "") || (next == "") != (want == "") {
			t.Errorf("%q is %q, with the advice %q; want %q", start, what, next, want)
		}
	}
}

// spaces is a file without an end.
type spaces struct{}

func (spaces) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = ' '
	}
	return len(p), nil
}

func TestAFileWithoutAnEndIsRefusedAtTheLimit(t *testing.T) {
	if _, err := Read(spaces{}); err == nil || !strings.Contains(err.Error(), "over the limit of 256 MiB") {
		t.Errorf("got %v", err)
	}
}
