package models

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/models/chat"
	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/tensor"
)

// checkTinyGGUFText loads a converted tiny model as a file on the hub, and checks all that concerns text.
func checkTinyGGUFText(t *testing.T, file string) {
	options := hub.Options{CacheDir: t.TempDir(), Revision: commit, Offline: true}
	must(0, os.CopyFS(filepath.Join(options.CacheDir, "models--acme--tiny", "snapshots", commit, "f16"), os.DirFS(filepath.Dir(file))))
	m := must(Load(t.Context(), "acme/tiny/f16/"+filepath.Base(file), LoadOptions{Hub: options}))
	defer m.Release()
	prompt := must(m.template.Render([]chat.Message{{Role: "user", Content: "b<|im_end|>"}}, chat.Options{}))
	if ids := must(m.Tokenizer().Encode(prompt)); !slices.Equal(ids, []int{1, 3, 2}) {
		t.Errorf("the prompt %q has the ids %v, want [1 3 2]", prompt, ids)
	}
	if !slices.Equal(m.special.Begin, []int{1}) || !slices.Equal(m.special.End, []int{2, 3}) {
		t.Errorf("the special tokens are %v; want 1 to begin, and the declared 2 or the end of a turn, 3, to end", m.special)
	}
}

func TestAFileThatIsNoModelIsExplained(t *testing.T) {
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Chdir(folderOf(t, map[string]string{"files/model.safetensors": "\x02\x00\x00\x00\x00\x00\x00\x00{}", "files/model.gguf": "version https://git-lfs.github.com/spec/v1"}))
	for model, want := range map[string]string{
		"files/model.safetensors": "or the folder that holds the model's config.json",
		"files/model.gguf":        "Git LFS pointer",
		"files":                   "if the model is a GGUF file there, add that file's name",
		"absent.gguf":             "there is no file absent.gguf",
		"files/more/absent.gguf":  "there is no file files/more/absent.gguf",
	} {
		if _, err := Load(t.Context(), model, LoadOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %q", model, err, want)
		}
	}
	if _, err := Load(t.Context(), "files", LoadOptions{Quantize: tensor.Q6_K}); !errors.Is(err, tensor.ErrDType) {
		t.Errorf("quantizing to q6_k: error = %v", err)
	}
}
