package models

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/models/internal/miniature"
	"github.com/ingot/ingot/tensor"
)

// miniatures returns the files of a GPT-2, a Llama and an encoder.
func miniatures(t testing.TB) (folders []fstest.MapFS) {
	for _, folder := range []string{miniature.Scripted(t, "ok"), miniature.Llama(t), miniature.Encoder(t)} {
		files, disk := fstest.MapFS{}, os.DirFS(folder)
		must(0, fs.WalkDir(disk, ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files[name] = &fstest.MapFile{Data: must(fs.ReadFile(disk, name))}
			}
			return err
		}))
		folders = append(folders, files)
	}
	return folders
}

func replaced(files fstest.MapFS, name string, data []byte) fstest.MapFS {
	files = maps.Clone(files)
	files[name] = &fstest.MapFile{Data: data}
	return files
}

func fromFolder(ctx context.Context, files fs.FS) func() (*Model, error) {
	return func() (*Model, error) {
		m := new(Model)
		return m, m.loadFolder(ctx, files, LoadOptions{})
	}
}

// behaviour loads a model and describes what it makes of a few texts. Whatever
// the files hold, the results must be well-formed and no tensor may be left behind.
func behaviour(t *testing.T, ctx context.Context, load func() (*Model, error)) (string, error) {
	t.Helper()
	defer func(before int64) {
		if leaked := int64(tensor.CPU.Stats().InUse) - before; leaked > 0 {
			t.Errorf("%d bytes leaked", leaked)
		}
	}(int64(tensor.CPU.Stats().InUse))
	m, err := load()
	if err != nil {
		return "", err
	}
	defer m.Release()
	if m.CanEmbed() {
		embeddings, err := m.Embed(ctx, []string{"Ab a [MASK]", strings.Repeat("b ", 20)}, EmbedOptions{})
		for _, e := range embeddings {
			if len(e.Vector) != m.Dimensions() || e.Tokens < 1 || e.Tokens > m.ContextLength() {
				t.Errorf("%+v is from a model of %d dimensions and %d positions", e, m.Dimensions(), m.ContextLength())
			}
		}
		return fmt.Sprint(embeddings), err
	}
	prompt, err := m.ChatPrompt([]Message{{Role: "user", Content: "aba"}}, nil)
	if err != nil {
		return "", err
	}
	var tokens []Token
	for token, err := range m.GenerateFrom(ctx, prompt, GenerateOptions{MaxTokens: 3, IgnoreEOS: true}) {
		if err != nil {
			return "", err
		}
		if tokens = append(tokens, token); token.ID >= m.vocabulary || !utf8.ValidString(token.Text) || len(prompt.Tokens)+len(tokens) > m.ContextLength() {
			t.Errorf("%+v is from a model of %d tokens and %d positions", tokens, m.vocabulary, m.ContextLength())
		}
	}
	if tokens[len(tokens)-1].Finish != FinishLength {
		t.Errorf("%+v do not end by length", tokens)
	}
	return fmt.Sprint(prompt, tokens, m.special), nil
}

func fromWindows(text []byte) []byte {
	return append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
}

func TestAFolderAsPeopleHaveItBehavesAsACleanOne(t *testing.T) {
	for _, clean := range miniatures(t) {
		want := must(behaviour(t, t.Context(), fromFolder(t.Context(), clean)))
		saved := maps.Clone(clean)
		for name, file := range clean {
			text := file.Data
			if members := map[string]any{}; json.Unmarshal(text, &members) == nil {
				if name == "config.json" || name == "generation_config.json" || name == "model.safetensors.index.json" || strings.HasPrefix(name, "tokenizer") {
					members["_comment"], members["transformers_version"] = "ours", "4.40.0"
				}
				text = must(json.MarshalIndent(members, "", "\t")) // This sorts the keys too.
			}
			if path.Ext(name) != ".safetensors" {
				saved[name] = &fstest.MapFile{Data: fromWindows(text)}
			}
		}
		cache := filepath.Join(t.TempDir(), "mes modèles [1]")
		repository := filepath.Join(cache, "models--acme--mini")
		folder := filepath.Join(repository, "snapshots", commit)
		must(0, os.CopyFS(folder, saved))
		link := filepath.Join(t.TempDir(), "link")
		if os.Symlink(cache, link) == nil { // Windows allows it only in developer mode.
			cache = link
		}
		for _, model := range []string{folder, folder + string(filepath.Separator), "acme/mini"} {
			var options LoadOptions
			if model == "acme/mini" {
				options.Hub = hub.Options{CacheDir: cache, Revision: commit, Offline: true}
			}
			if got, err := behaviour(t, t.Context(), func() (*Model, error) { return Load(t.Context(), model, options) }); got != want {
				t.Errorf("%s gives %s (%v), want %s", model, got, err, want)
			}
		}
	}
}

func TestWhatADownloadLeftInPlaceOfAnyFileIsNamed(t *testing.T) {
	for _, folder := range miniatures(t) {
		for name := range folder {
			impostors := map[string]string{
				"git lfs pull": "version https://git-lfs.github.com/spec/v1\r\noid sha256:00\r\nsize 1\r\n",
				"web page":     "\n<!DOCTYPE html><html><title>404</title></html>",
			}
			if path.Ext(name) == ".safetensors" {
				impostors["pickle"] = "PK\x03\x04\x00\x00\x08\x08archive/data.pkl"
			}
			for want, text := range impostors {
				_, err := behaviour(t, t.Context(), fromFolder(t.Context(), replaced(folder, name, []byte(text))))
				if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, name) {
					t.Errorf("%s: error = %v, want its name and %q", name, err, want)
				}
			}
		}
	}
}

func TestAPickledCheckpointIsNamedWithTheWayToConvertIt(t *testing.T) {
	folder := newToy().write(t)
	pickle := filepath.Join(folder, "pytorch_model.bin")
	must(0, errors.Join(os.Remove(filepath.Join(folder, "model.safetensors")), os.WriteFile(pickle, []byte("PK\x03\x04"), 0o666)))
	for _, model := range []string{folder, pickle} {
		if _, err := Load(t.Context(), model, LoadOptions{}); !strings.Contains(fmt.Sprint(err), "pickled") || !strings.Contains(err.Error(), "convert it") {
			t.Errorf("%s: error = %v", model, err)
		}
	}
}

func TestAHugeSizeInAnyConfigCostsLittle(t *testing.T) {
	for _, folder := range miniatures(t) {
		var config map[string]any
		must(0, json.Unmarshal(folder["config.json"].Data, &config))
		for key, value := range config {
			if _, number := value.(float64); !number {
				continue
			}
			for _, huge := range []int64{1 << 14, 1 << 24, 1 << 28, 1<<63 - 1} {
				changed := maps.Clone(config)
				changed[key] = huge
				load := fromFolder(t.Context(), replaced(folder, "config.json", must(json.Marshal(changed))))
				var err error
				size := testenv.Allocated(func() { _, err = behaviour(t, t.Context(), load) })
				unstored := key == "eos_token_id" || key == "rms_norm_eps" || key == "max_position_embeddings" && config["model_type"] == "llama"
				if size > 32<<20 || !unstored && !errors.Is(err, tensor.ErrFormat) {
					t.Errorf("%s with %s = %d: error = %v; %d bytes were allocated", config["model_type"], key, huge, err, size)
				}
			}
		}
	}
}

func TestPoolingCannotMultiplyTheEmbeddingOrNameAFileOutsideTheFolder(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"lists 7 modes":             encoderFiles("", `"pooling_mode": [`+strings.Repeat(`"max", `, 6)+`"max"]`, nil),
		"inside the model's folder": encoderFiles("", "", map[string]string{"modules.json": "[" + transformerModule + "," + strings.Replace(poolingModule, "1_Pooling", "../x", 1) + "]"}),
	} {
		if _, err := Load(t.Context(), folderOf(t, files), LoadOptions{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

// A fuse is a context that is cancelled when it has been looked at so many times.
type fuse struct {
	context.Context
	cancel context.CancelFunc
	left   atomic.Int64
}

func (f *fuse) Err() error {
	if f.left.Add(-1) < 0 {
		f.cancel()
	}
	return f.Context.Err()
}

func TestAnInterruptAtAnyPointOfLoadingOrRunningLeavesNothing(t *testing.T) {
	loaders := []func(context.Context) func() (*Model, error){func(ctx context.Context) func() (*Model, error) { return fromGGUF(ctx, miniatureGGUF(nil)) }}
	var open atomic.Int64
	for _, folder := range miniatures(t) {
		loaders = append(loaders, func(ctx context.Context) func() (*Model, error) { return fromFolder(ctx, countingFS{folder, &open}) })
	}
	for i, loader := range loaders {
		for looks, finished := int64(0), false; !finished; looks++ {
			ctx := new(fuse)
			ctx.Context, ctx.cancel = context.WithCancel(t.Context())
			ctx.left.Store(looks)
			_, err := behaviour(t, ctx, loader(ctx))
			if finished = ctx.left.Load() >= 0; finished && (err != nil || looks < 10) || err != nil && !errors.Is(err, context.Canceled) || open.Load() != 0 {
				t.Fatalf("model %d, cancelled at look %d: error = %v, and %d files are open", i, looks, err, open.Load())
			}
			ctx.cancel()
		}
	}
}

// A countingFS knows how many of its files are open.
type countingFS struct {
	files fs.FS
	open  *atomic.Int64
}

type countedFile struct {
	fs.File
	open *atomic.Int64
}

func (c countingFS) Open(name string) (fs.File, error) {
	file, err := c.files.Open(name)
	if err != nil {
		return nil, err
	}
	c.open.Add(1)
	return countedFile{file, c.open}, nil
}

func (c countedFile) Close() error {
	c.open.Add(-1)
	return c.File.Close()
}

// fuzzFiles puts the input in place of one of the miniatures' text files. A model that then works must work the same with a BOM and CRLF.
func fuzzFiles(f *testing.F, wanted func(name string) bool, more ...string) {
	type place struct {
		folder fstest.MapFS
		name   string
	}
	var places []place
	for _, folder := range miniatures(f) {
		for _, name := range slices.Sorted(maps.Keys(folder)) {
			if path.Ext(name) != ".safetensors" && wanted(name) {
				f.Add(uint8(len(places)), folder[name].Data)
				for _, members := range more {
					f.Add(uint8(len(places)), []byte(merged(strings.Trim(string(folder[name].Data), "{}"), members)))
				}
				places = append(places, place{folder, name})
			}
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, text []byte) {
		p := places[int(which)%len(places)]
		want, err := behaviour(t, t.Context(), fromFolder(t.Context(), replaced(p.folder, p.name, text)))
		if err != nil || !utf8.Valid(text) || bytes.ContainsAny(text, "\r\ufeff") || bytes.Contains(text, []byte("strftime_now")) {
			return
		}
		if got, err := behaviour(t, t.Context(), fromFolder(t.Context(), replaced(p.folder, p.name, fromWindows(text)))); got != want {
			t.Errorf("%s gives %s, and with a BOM and CRLF %s (%v)", p.name, want, got, err)
		}
	})
}

func FuzzAnyConfigGivesAWorkingModelOrAnError(f *testing.F) {
	fuzzFiles(f, func(name string) bool { return name == "config.json" },
		`"rope_scaling": {"type": "yarn", "factor": 4, "original_max_position_embeddings": 8, "beta_fast": 16, "mscale": 1, "mscale_all_dim": 2}`,
		`"rope_scaling": {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}, "head_dim": 2`,
		`"model_type": "mistral", "sliding_window": 2, "layer_types": ["sliding_attention"]`,
		`"model_type": "roberta", "pad_token_id": 1, "hidden_act": "relu", "layer_norm_eps": 1e-5`,
		`"n_inner": null, "activation_function": "gelu", "scale_attn_by_inverse_layer_idx": true, "layer_norm_epsilon": 0`)
}

// These are the shard index, the generation config, sentence-transformers' files, the template and the tokenizer's.
func FuzzAnyOtherFileGivesAWorkingModelOrAnError(f *testing.F) {
	fuzzFiles(f, func(name string) bool { return name != "config.json" })
}
