// These tests compare numbers, and would take many minutes under the race detector.

//go:build !race

package models

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models/gguf"
	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/models/internal/peer"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// chunk is how many tokens llama-perplexity takes at once. It scores the second half of each chunk.
const chunk = 256

func perplexity(t *testing.T, m *Model, text string, chunks int) float64 {
	ids := must(m.Tokenizer().Encode(text))
	var loss float64
	for ids := range slices.Chunk(ids[:chunks*chunk], chunk) {
		logits := logitsOf(t, m, ids)
		for i := chunk / 2; i < chunk-1; i++ {
			row, sum := logits[i*m.vocabulary:][:m.vocabulary], 0.0
			for _, x := range row {
				sum += math.Exp(float64(x - row[ids[i+1]]))
			}
			loss += math.Log(sum)
		}
	}
	return math.Exp(loss / float64(chunks*(chunk/2-1)))
}

func TestPerplexityIsWithinOnePercentOfLlamaCppsOnTheSameFile(t *testing.T) {
	programs := testenv.Variable(t, "INGOT_TEST_LLAMACPP", "llama.cpp's programs")
	testenv.Models(t)
	run := func(t *testing.T, program string, args ...string) []byte {
		output, err := exec.CommandContext(t.Context(), filepath.Join(programs, program), args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", program, err, output)
		}
		return output
	}
	must(Load(t.Context(), smolLM2, LoadOptions{})).Release() // Downloads it.
	folder := filepath.Dir(must(must(hub.Open(t.Context(), smolLM2, hub.Options{})).Path(t.Context(), "config.json")))
	text := string(must(os.ReadFile(testenv.Data(t, "tinyshakespeare.txt")))[:16<<10])
	scratch := folderOf(t, map[string]string{"text": text})
	original := peer.Ask[[]string](t, []map[string]string{{"folder": folder, "file": filepath.Join(scratch, "bf16.gguf")}}, "../bench/peers/to_gguf.py")[0]

	// The first has every format: most of this model's rows are not whole blocks of a K format, and become Q5_0 or Q8_0.
	kinds := [][]string{{"Q4_K_M", "--tensor-type", "attn_output=q4_0", "--tensor-type", `blk\.1.\.ffn_down=q5_k`}}
	const chunks = 8 // Over fewer, the noise of rounding is much of the bound.
	if testenv.Full() {
		kinds = append(kinds, []string{"Q8_0"}, []string{"Q4_0"})
	}
	for i, kind := range kinds {
		t.Run(kind[0], func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "model.gguf")
			run(t, "llama-quantize", slices.Concat(kind[1:], []string{original, file, kind[0]})...)
			if i == 0 {
				checkEachFormatIsDequantizedAsByThePackage(t, file)
			}
			output := run(t, "llama-perplexity", "-m", file, "-f", filepath.Join(scratch, "text"), "-c", strconv.Itoa(chunk), "--chunks", strconv.Itoa(chunks), "--no-warmup")
			figure := regexp.MustCompile(`Final estimate: PPL = ([\d.]+)`).FindSubmatch(output)
			if figure == nil {
				t.Fatalf("llama-perplexity printed:\n%s", output)
			}
			check := func(model string, options LoadOptions) {
				m := must(Load(t.Context(), model, options))
				defer m.Release()
				got, want := perplexity(t, m, text, chunks), must(strconv.ParseFloat(string(figure[1]), 64))
				if t.Logf("%s: %.4f, and llama.cpp's is %.4f", filepath.Base(model), got, want); !(math.Abs(got/want-1) < 0.01) {
					t.Fail()
				}
			}
			check(file, LoadOptions{})
			if format, err := ParseQuantization(kind[0]); err == nil {
				check(smolLM2, LoadOptions{Quantize: format})
			}
			if _, err := Load(t.Context(), file, LoadOptions{Quantize: tensor.Q4_0}); !strings.Contains(cmp.Or(err, errors.New("none")).Error(), "is already q8_0") {
				t.Errorf("quantizing it again: error = %v", err)
			}
		})
	}
}

func checkEachFormatIsDequantizedAsByThePackage(t *testing.T, name string) {
	file := must(gguf.Open(name))
	defer file.Close()
	digests := peer.Ask[map[string]string](t, name, "testdata/dequantized.py")
	if len(digests) != 6 {
		t.Errorf("the file has only the formats of %v", digests)
	}
	for name, want := range digests {
		must(0, ops.Run(t.Context(), func(s *ops.Scope) error {
			blocks := s.Own(file.Map(name))
			if got := fmt.Sprintf("%x", sha256.Sum256(must(s.Cast(blocks, tensor.F32).Bytes()))); got != want {
				t.Errorf("%s, in %v, has other values than the gguf package reads", name, blocks.DType())
			}
			return nil
		}))
	}
}
