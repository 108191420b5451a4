package server

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/models/gpt2"
	"github.com/ingot/ingot/models/internal/miniature"
	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

func TestSixtyFourClientsGetTheirSoloRepliesAndNothingLeaks(t *testing.T) {
	const clients = 64
	folder := miniature.Seeded(t)
	m := load(t, folder)
	memory := tensor.CPU.Stats().InUse
	descendants := followGoroutines(t)
	r, release := startHeld(t, named{"mini": m}, Options{Engine: models.EngineOptions{PrefillChunk: 16}})

	prompt := func(i int) string {
		return strings.Repeat("Shared. ", i%5) + strings.Repeat(fmt.Sprint(i*i, ";"), 1+i%9)
	}
	length := func(i int) int { return 10 + i*7%50 }
	vanishes := func(i int) bool { return i%8 >= 6 }
	var results [clients]result
	var quick, slow sync.WaitGroup
	arrived := make(chan struct{})
	for i := range clients {
		ask := func(each func() bool) {
			body := fmt.Sprintf(`{"prompt": %q, "max_tokens": %d, "temperature": 0, "stream": %v}`, prompt(i), length(i), each != nil)
			results[i] = read(r.send(completions, body), each)
		}
		switch i % 8 {
		case 0, 1:
			quick.Go(func() { ask(nil) })
		case 2, 3, 4:
			quick.Go(func() { ask(func() bool { return true }) })
		case 5: // It reads no further until all the quick ones have finished.
			slow.Go(func() { ask(func() bool { quick.Wait(); return true }) })
		case 6: // It hangs up after a token.
			quick.Go(func() { ask(func() bool { return false }) })
		case 7: // It hangs up before any.
			body := fmt.Sprintf(`{"prompt": %q, "max_tokens": 1000}`, prompt(i))
			connection := r.dial(rawPost, len(body), body)
			slow.Go(func() { <-arrived; connection.Close() })
		}
	}
	eventually(t, "all have arrived", func() bool { s := r.served[0].stats(); return s.Running+s.Waiting == clients })
	if n := descendants(); n < clients {
		t.Errorf("only %d goroutines are followed", n)
	}
	close(arrived)
	release()
	quick.Wait()
	slow.Wait()

	r.await(0, 0)
	if s := r.served[0].stats(); s.DecodedTokens < 4*s.DecodeSteps {
		t.Errorf("%d tokens took %d steps, so few were shared", s.DecodedTokens, s.DecodeSteps)
	}
	if err := r.shutDown(); err != nil {
		t.Error(err)
	}
	if leaked := tensor.CPU.Stats().InUse - memory; leaked > 0 {
		t.Errorf("%d bytes of tensors leaked", leaked)
	}
	eventually(t, "the goroutines of the server and its clients end", func() bool { return descendants() == 0 })

	for i, got := range results {
		if vanishes(i) {
			continue
		}
		var solo string
		for token, err := range m.Generate(t.Context(), prompt(i), models.GenerateOptions{MaxTokens: length(i), Eager: true}) {
			solo += must(token, err).Text
		}
		if len(got.texts) != 1 || len(got.texts[0]) != len(solo) || got.Error.Code != "" {
			t.Fatalf("client %d: %+v, and alone %q", i, got, solo)
		}
		for at := range solo {
			if a, b := got.texts[0][at:at+1], solo[at:at+1]; a != b {
				if gap := logitGap(t, folder, must(m.Tokenizer().Encode(prompt(i)+solo[:at]+a+b))); gap > 1e-4 {
					t.Errorf("client %d got %q, and alone %q; the logits where they part differ by %g", i, got.texts[0], solo, gap)
				}
				break
			}
		}
	}
}

// followGoroutines returns a count of the goroutines that stem from the caller's from
// now on, but for the CPU's workers. Other tests' idle connections to the hub are not among them.
func followGoroutines(t *testing.T) (count func() int) {
	pprof.SetGoroutineLabels(pprof.WithLabels(t.Context(), pprof.Labels("followed", t.Name())))
	return func() (total int) {
		var profile strings.Builder
		pprof.Lookup("goroutine").WriteTo(&profile, 1)
		_, records, _ := strings.Cut(profile.String(), "\n")
		for record := range strings.SplitSeq(records, "\n\n") {
			if strings.Contains(record, `"followed":`) && !strings.Contains(record, "testing.tRunner") && !strings.Contains(record, "backend-cpu") {
				alike, _, _ := strings.Cut(record, " ")
				total += must(strconv.Atoi(alike))
			}
		}
		return total
	}
}

// logitGap returns how far apart the last two tokens' logits are, each following all the others.
func logitGap(t *testing.T, folder string, ids []int) (gap float64) {
	checkpoint := must(safetensors.Open(filepath.Join(folder, "model.safetensors")))
	defer checkpoint.Close()
	m := must(gpt2.Load(t.Context(), must(gpt2.ParseConfig(must(os.ReadFile(filepath.Join(folder, "config.json"))))), checkpoint, gpt2.Options{}))
	defer m.Release()
	n := len(ids) - 2
	cache := must(m.NewCache(1, n))
	defer cache.Release()
	must(0, ops.Run(t.Context(), func(s *ops.Scope) error {
		logits := must(tensor.ToSlice[float32](m.Logits(s, s.Select(m.Forward(s, cache.Step(s, kv.Row{Tokens: ids[:n]})), 1, -1))))
		gap = math.Abs(float64(logits[ids[n]] - logits[ids[n+1]]))
		return nil
	}))
	return gap
}
