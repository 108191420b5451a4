package models

import (
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models/bert"
	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/models/internal/peer"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

const (
	tinyBERT = `"model_type": "bert", "vocab_size": 40, "max_position_embeddings": 160, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "pad_token_id": 1`

	transformerModule = `{"idx": 0, "name": "0", "path": "", "type": "sentence_transformers.models.Transformer"}`
	poolingModule     = `{"idx": 1, "name": "1", "path": "1_Pooling", "type": "sentence_transformers.models.Pooling"}`
	normalizeModule   = `{"idx": 2, "name": "2", "path": "2_Normalize", "type": "sentence_transformers.models.Normalize"}`
)

// encoderFiles returns a sentence-transformers folder without weights, with some files replaced.
func encoderFiles(config, pooling string, others map[string]string) map[string]string {
	files := map[string]string{
		"config.json":           merged(tinyBERT, config),
		"modules.json":          "[" + transformerModule + "," + poolingModule + "," + normalizeModule + "]",
		"1_Pooling/config.json": merged(`"word_embedding_dimension": 32`, pooling),
	}
	maps.Copy(files, others)
	return files
}

func cosine(a, b []float32) (cosine, lengths float64) {
	var ab, aa, bb float64
	for i := range a {
		ab, aa, bb = ab+float64(a[i])*float64(b[i]), aa+float64(a[i])*float64(a[i]), bb+float64(b[i])*float64(b[i])
	}
	return ab / math.Sqrt(aa*bb), math.Sqrt(aa / bb)
}

func TestEmbeddingsAreThoseOfSentenceTransformers(t *testing.T) {
	testenv.Python(t)
	testenv.Models(t)
	type question struct {
		Model, Resave string
		Seeded        bool
		Texts         []string
		name          string
	}
	texts := []string{"A cat sat.", "", "Überraschung! 日本語 🙂 [SEP] naïve", "  spaces\tand\nlines ", licence()[:3000], "A kitten rested on the mat."}
	questions := []question{{name: "MiniLM", Model: "sentence-transformers/all-MiniLM-L6-v2", Texts: texts}}
	if testenv.Full() {
		for _, name := range []string{"sentence-transformers/all-mpnet-base-v2", "intfloat/e5-small-v2", "google-bert/bert-base-uncased"} {
			questions = append(questions, question{name: name, Model: name, Texts: texts})
		}
	}
	const inner = `"intermediate_size": 48, `
	letters := []string{"a b c", "", "A B [PAD] z", strings.Repeat("q u i c k ", 40), "d e f g h i j k l m n", "aab ?"}
	for name, files := range map[string]map[string]string{
		"bert/every older switch": encoderFiles(inner+`"hidden_act": "gelu_new"`, `"pooling_mode_cls_token": true, "pooling_mode_max_tokens": true, "pooling_mode_mean_tokens": true,
			"pooling_mode_mean_sqrt_len_tokens": true, "pooling_mode_weightedmean_tokens": true, "pooling_mode_lasttoken": true`,
			map[string]string{"modules.json": "[" + transformerModule + "," + poolingModule + "]", "sentence_bert_config.json": `{"max_seq_length": 9, "do_lower_case": true}`}),
		"bert/no modules": {"config.json": merged(tinyBERT, inner+`"layer_norm_eps": 0.1`)},
		"roberta/default prompt": encoderFiles(inner+`"model_type": "roberta", "type_vocab_size": 1`, `"pooling_mode": ["lasttoken", "cls"]`,
			map[string]string{"config_sentence_transformers.json": `{"prompts": {"query": "q : "}, "default_prompt_name": "query"}`}),
		"xlm-roberta/no modules": {"config.json": merged(tinyBERT, inner+`"model_type": "xlm-roberta"`)},
		"mpnet/mean":             encoderFiles(inner+`"model_type": "mpnet"`, `"pooling_mode": "mean"`, nil),
		"distilbert/max":         encoderFiles(`"model_type": "distilbert", "hidden_dim": 48, "activation": "relu"`, `"pooling_mode_max_tokens": true, "pooling_mode_mean_tokens": false`, nil),
	} {
		q := question{name: name, Model: folderOf(t, files), Seeded: true, Texts: letters}
		if name == "mpnet/mean" || name == "roberta/default prompt" {
			q.Resave = t.TempDir()
		}
		questions = append(questions, q)
	}
	for n, want := range peer.Ask[[]struct {
		Vectors [][]float32
		Tokens  []int
	}](t, questions, "testdata/encoder.py") {
		check := func(t *testing.T, model string, quantize tensor.DType, least float64) {
			m, err := Load(t.Context(), model, LoadOptions{Quantize: quantize})
			if err != nil {
				t.Fatal(err)
			}
			defer m.Release()
			worst := 1.0
			for i, e := range must(m.Embed(t.Context(), questions[n].Texts, EmbedOptions{Scope: []ops.Option{ops.Strict()}})) {
				if len(e.Vector) != len(want.Vectors[i]) || e.Tokens != want.Tokens[i] || e.Truncated != (e.Tokens == m.ContextLength()) {
					t.Fatalf("text %d has %d dimensions and %d tokens, truncated: %v; want %d and %d", i, len(e.Vector), e.Tokens, e.Truncated, len(want.Vectors[i]), want.Tokens[i])
				}
				similarity, lengths := cosine(e.Vector, want.Vectors[i])
				if worst = min(worst, similarity); !(similarity >= least && math.Abs(lengths-1) < 1e-4) {
					t.Errorf("text %d: the cosine is %v, and the lengths are as %v to 1", i, similarity, lengths)
				}
			}
			t.Logf("the cosine is at least %.9f", worst)
		}
		const exact = 1 - 1e-8 // A seeded model's embeddings are all so alike that 0.9999 would hide mistakes.
		q := questions[n]
		t.Run(q.name, func(t *testing.T) { check(t, q.Model, 0, exact) })
		if q.Resave != "" {
			t.Run(q.name+"/resaved", func(t *testing.T) { check(t, q.Resave, 0, exact) })
		}
		if n == 0 {
			t.Run(q.name+"/q8_0", func(t *testing.T) { check(t, q.Model, tensor.Q8_0, 0.995) })
		}
	}
}

// toyEncoder writes a folder whose weights are drawn at random.
func toyEncoder(t *testing.T, files map[string]string) string {
	files["tokenizer.json"] = tinyTokenizer
	folder, weights, random := folderOf(t, files), map[string]*tensor.Tensor{}, ops.NewGenerator(1)
	must(bert.New(t.Context(), must(bert.ParseConfig([]byte(merged(tinyBERT)))), func(name string, shape []int) (*tensor.Tensor, error) {
		weights[name] = must(ops.Randn(random, tensor.CPU, tensor.F32, shape...))
		t.Cleanup(weights[name].Release)
		return weights[name].Share()
	}, bert.Options{})).Release()
	must(0, safetensors.Save(filepath.Join(folder, "model.safetensors"), weights, nil))
	return folder
}

func TestWhatAnEncodersFolderAsksForIsDoneOrRefusedByName(t *testing.T) {
	dense := `{"path": "2_Dense", "type": "sentence_transformers.models.Dense"}`
	for want, files := range map[string]map[string]string{
		`sentence_transformers.models.Dense in "2_Dense"`: encoderFiles("", "", map[string]string{"modules.json": "[" + transformerModule + "," + poolingModule + "," + dense + "]"}),
		"custom.Transformer":                              encoderFiles("", "", map[string]string{"modules.json": `[{"path": "", "type": "custom.Transformer"}]`}),
		"without a Pooling":                               encoderFiles("", "", map[string]string{"modules.json": "[" + transformerModule + "]"}),
		`pooling_mode "median"`:                           encoderFiles("", `"pooling_mode": "median"`, nil),
		"pooling_mode_first_last":                         encoderFiles("", `"pooling_mode_first_last": true`, nil),
		"include_prompt = false":                          encoderFiles("", `"include_prompt": false`, map[string]string{"config_sentence_transformers.json": `{"prompts": {"q": "a"}, "default_prompt_name": "q"}`}),
		`"SparseEncoder"`:                                 encoderFiles("", "", map[string]string{"config_sentence_transformers.json": `{"model_type": "SparseEncoder"}`}),
		`transformer_task = "fill`:                        encoderFiles("", "", map[string]string{"sentence_bert_config.json": `{"transformer_task": "fill-mask"}`}),
		`"relative_key"`:                                  encoderFiles(`"position_embedding_type": "relative_key"`, "", nil),
		"is_decoder = true":                               encoderFiles(`"is_decoder": true`, "", nil),
		"truncation_side":                                 encoderFiles("", "", map[string]string{"tokenizer_config.json": `{"truncation_side": "left"}`}),
		"auto_map":                                        encoderFiles(`"auto_map": {"AutoModel": "custom.Model"}`, "", nil),
		`hidden_act "mish"`:                               encoderFiles(`"hidden_act": "mish"`, "", nil),
		"BertForTokenClassification":                      encoderFiles(`"architectures": ["BertForTokenClassification"]`, "", nil),
	} {
		if _, err := Load(t.Context(), folderOf(t, files), LoadOptions{}); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q as unsupported", err, want)
		}
	}
	if _, err := Load(t.Context(), toyEncoder(t, encoderFiles(`"num_hidden_layers": 1`, "", nil)), LoadOptions{}); err == nil || !strings.Contains(err.Error(), `"encoder.layer.1.`) {
		t.Errorf("with a layer too many: error = %v", err)
	}
}

func TestModulesThatWereNeverDownloadedAreNotTakenToBeAbsent(t *testing.T) {
	options := hub.Options{CacheDir: t.TempDir(), Revision: commit, Offline: true}
	folder := toyEncoder(t, map[string]string{"config.json": merged(tinyBERT), "tokenizer_config.json": "{}"})
	must(0, os.CopyFS(filepath.Join(options.CacheDir, "models--acme--toy", "snapshots", commit), os.DirFS(folder)))
	if _, err := Load(t.Context(), "acme/toy", LoadOptions{Hub: options}); !errors.Is(err, hub.ErrNotCached) || !strings.Contains(err.Error(), "modules.json") {
		t.Errorf("error = %v, want that modules.json is not cached", err)
	}
}

func TestShortenedEmbeddingsAreNormalisedAndBadRequestsRefused(t *testing.T) {
	m := must(Load(t.Context(), toyEncoder(t, encoderFiles("", "", nil)), LoadOptions{}))
	defer m.Release()
	texts := [][]int{{1, 2, 3}}
	whole, short := must(m.EmbedFrom(t.Context(), texts, EmbedOptions{}))[0].Vector, must(m.EmbedFrom(t.Context(), texts, EmbedOptions{Dimensions: 2}))[0].Vector
	if similarity, _ := cosine(short, whole); len(short) != 2 || similarity < 0.999999 || math.Abs(math.Hypot(float64(short[0]), float64(short[1]))-1) > 1e-6 {
		t.Errorf("two dimensions of %v are %v", whole, short)
	}
	if none, err := m.Embed(t.Context(), nil, EmbedOptions{}); len(none) != 0 || err != nil {
		t.Errorf("no texts give %v, %v", none, err)
	}
	for _, c := range []struct {
		model      *Model
		text       []int
		dimensions int
		want       error
	}{
		{m, nil, 0, tensor.ErrValue}, {m, []int{40}, 0, tensor.ErrValue}, {m, []int{-1}, 0, tensor.ErrValue}, {m, []int{1}, 33, tensor.ErrValue},
		{m, make([]int, 161), 0, ErrPromptTooLong}, {newToy().load(t), []int{1}, 0, errors.ErrUnsupported},
	} {
		if _, err := c.model.EmbedFrom(t.Context(), [][]int{{1}, c.text}, EmbedOptions{Dimensions: c.dimensions}); !errors.Is(err, c.want) {
			t.Errorf("%d tokens in %d dimensions: error = %v, want %v", len(c.text), c.dimensions, err, c.want)
		}
	}
}

func TestBatchesHoldTextsOfLikeLengthAndAreBounded(t *testing.T) {
	var texts [][]int
	for _, n := range []int{3, 400, 2000, 5, 400, 399, 4} {
		texts = append(texts, make([]int, n))
	}
	if got, want := batches(texts), [][]int{{2}, {1, 4}, {5}, {3, 6, 0}}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("the batches are %v, want %v", got, want)
	}
}
