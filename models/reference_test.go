package models

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/models/internal/peer"
	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
	"github.com/ingot/ingot/tensor/tensortest"
)

// A question asks testdata/decoder.py for greedy tokens, and for the logits at every position.
type question struct {
	Model, Logits string
	DType         string // If it is set, Model is a folder that gets seeded weights.
	Rewrite       bool   // Its config.json is then written as transformers writes it today.
	Prompts       [][]int
	New           int

	name       string
	normalized bool    // Compare log-probabilities: the logits less each position's log-sum-exp.
	tokens     [][]int // The answer.
}

func askTransformers(t *testing.T, questions []question) []question {
	for i := range questions {
		questions[i].Logits = filepath.Join(t.TempDir(), "logits.safetensors")
	}
	for i, tokens := range peer.Ask[[][][]int](t, questions, "testdata/decoder.py") {
		questions[i].tokens = tokens
	}
	return questions
}

func agreeWithTransformers(t *testing.T, questions []question) {
	for _, q := range askTransformers(t, questions) {
		t.Run(cmp.Or(q.name, q.Model), func(t *testing.T) { q.check(t, q.Model) })
	}
}

// check loads a model, which must give the question's answer.
func (q question) check(t *testing.T, model string) {
	m, err := Load(t.Context(), model, LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Release()
	logits := must(safetensors.Open(q.Logits))
	defer logits.Close()
	for i, want := range q.tokens {
		prompt := q.Prompts[i]
		got, _ := collect(t, m.GenerateFrom(t.Context(), Prompt{Tokens: prompt}, GenerateOptions{MaxTokens: q.New, IgnoreEOS: true, Scope: []ops.Option{ops.Strict()}}))
		if !slices.Equal(got, want) {
			t.Errorf("prompt %d: generated %v, want %v", i, got, want)
		}
		checkLogits(t, m, slices.Concat(prompt, want), len(prompt), must(logits.Load(strconv.Itoa(i))), q.normalized)
	}
}

const smolLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"

func licence() string {
	return strings.Join(strings.Fields(string(must(os.ReadFile("../LICENSE")))), " ")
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
		prose := encode(licence())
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
	if !testing.Short() {
		vocabulary := must(LoadTokenizer(t.Context(), smolLM2, hub.Options{}))
		chat, prose := must(vocabulary.Encode("<|im_start|>user\nWhat is the capital of France?<|im_end|>\n<|im_start|>assistant\n")), must(vocabulary.Encode(licence()))
		if !testenv.Full() {
			prose = prose[:96]
		}
		questions = append(questions, question{Model: smolLM2, New: 8, Prompts: [][]int{chat, prose[:min(len(prose), 2000)]}})
	}
	agreeWithTransformers(t, questions)
}
