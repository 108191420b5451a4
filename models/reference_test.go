package models

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models/internal/peer"
	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
	"github.com/ingot/ingot/tensor/tensortest"
)

// A question asks testdata/gpt2.py for greedy tokens, and for the logits at every position.
type question struct {
	Model, DType, Logits string
	Config               map[string]any
	Prompts              [][]int
	New                  int

	normalized bool // Compare log-probabilities: the logits less each position's log-sum-exp.
}

func agreeWithTransformers(t *testing.T, questions []question) {
	for i := range questions {
		questions[i].Logits = filepath.Join(t.TempDir(), "logits.safetensors")
	}
	for n, answers := range peer.Ask[[][][]int](t, questions, "testdata/gpt2.py") {
		q := questions[n]
		m, logits := must(Load(t.Context(), q.Model, LoadOptions{})), must(safetensors.Open(q.Logits))
		for i, want := range answers {
			prompt := q.Prompts[i]
			got, _ := collect(t, m.GenerateFrom(t.Context(), prompt, GenerateOptions{MaxTokens: q.New, IgnoreEOS: true, Scope: []ops.Option{ops.Strict()}}))
			if !slices.Equal(got, want) {
				t.Errorf("%s %v, prompt %d: generated %v, want %v", q.Model, q.Config, i, got, want)
			}
			checkLogits(t, m, slices.Concat(prompt, want), len(prompt), must(logits.Load(strconv.Itoa(i))), q.normalized)
		}
		logits.Close()
		m.Release()
	}
}

// checkLogits feeds a prompt at once, then three tokens together, then the rest one by one.
func checkLogits(t *testing.T, m *Model, ids []int, prompt int, want *tensor.Tensor, normalized bool) {
	defer want.Release()
	cache := must(m.decoder.NewCache(1, len(ids)))
	defer cache.Release()
	worst := 0.0
	for start, n := 0, prompt; start < len(ids); start, n = start+n, 1 {
		if start == prompt {
			n = 3
		}
		must(0, ops.Run(t.Context(), func(s *ops.Scope) error {
			got := m.decoder.Logits(s, m.decoder.Forward(s, cache.Step(s, kv.Row{Start: start, Tokens: ids[start : start+n]})))
			got, want := s.Select(got, 0, 0), s.Narrow(want, 0, start, n)
			if normalized {
				got, want = s.Log(s.Softmax(s.Cast(got, tensor.F64), -1)), s.Log(s.Softmax(s.Cast(want, tensor.F64), -1))
			}
			d, err := tensortest.Compare(got, want, tensortest.Tolerance{Abs: 1e-3})
			if s.Check(err); d.Wrong > 0 {
				t.Errorf("logits from position %d: %v", start, d)
			}
			worst = max(worst, d.MaxAbs)
			return nil
		}))
	}
	t.Logf("%d positions: logits differ by up to %.2g", len(ids), worst)
}

func TestRealModelsGiveTransformersTokensAndLogits(t *testing.T) {
	testenv.Python(t)
	testenv.Models(t)
	var questions []question
	names := []string{"distilbert/distilgpt2", "openai-community/gpt2"}
	if testing.Short() {
		names = names[:1]
	}
	for _, name := range names {
		m := must(Load(t.Context(), name, LoadOptions{}))
		encode := func(text string) []int { return must(m.Tokenizer().Encode(text)) }
		prose := encode(strings.Join(strings.Fields(string(must(os.ReadFile("../LICENSE")))), " "))
		short := [][]int{encode("The capital of France is"), prose[:128]}
		// At a few positions of long or repetitive text, GPT-2 amplifies rounding
		// into a shift of all the logits together. On each of these prompts
		// transformers' own F32 logits are 1.5e-3 to 4.5e-3 from its F64 ones. The
		// shift changes no probability, so those are what can be held to 1e-3.
		sensitive := [][]int{encode("def 🙂(x):\n\t 日本語"), encode(strings.Repeat("To be, or not to be, that is the question. ", 11))}
		if testing.Short() {
			short, sensitive = short[:1], sensitive[:1]
		} else if testenv.Full() {
			sensitive = append(sensitive, prose[:1000])
		}
		questions = append(questions, question{Model: name, New: 24, Prompts: short}, question{Model: name, New: 24, Prompts: sensitive, normalized: true})
		m.Release()
	}
	agreeWithTransformers(t, questions)
}

func TestEachConfigOptionAndStoredDTypeMatchesTransformers(t *testing.T) {
	var questions []question
	for dtype, options := range map[string]map[string]any{
		"float32":  {"activation_function": "gelu", "n_inner": 24, "tie_word_embeddings": false},
		"float16":  {"activation_function": "relu", "scale_attn_by_inverse_layer_idx": true},
		"bfloat16": {"scale_attn_weights": false, "layer_norm_epsilon": 0.1},
		"float64":  {"activation_function": "gelu_fast"},
	} {
		folder := newToy().write(t)
		must(0, os.Remove(filepath.Join(folder, "model.safetensors")))
		options["vocab_size"], options["n_positions"], options["n_embd"], options["n_layer"], options["n_head"] = toyVocabulary, 16, 20, 3, 4
		options["bos_token_id"], options["eos_token_id"] = toyEnd, toyEnd
		questions = append(questions, question{Model: folder, DType: dtype, Config: options, Prompts: [][]int{{1, 2, 3, 0, 5}}, New: 8})
	}
	agreeWithTransformers(t, questions)
}
