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
