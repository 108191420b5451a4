package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
)

// A report is what `generate --json` prints.
type report struct {
	Text         string              `json:"text"`
	TokenIDs     []int               `json:"token_ids"`
	FinishReason models.FinishReason `json:"finish_reason"`
	PromptTokens int                 `json:"prompt_tokens"`
	Device       tensor.Device       `json:"device"`
	Seed         *uint64             `json:"seed,omitempty"` // Only when sampling.
	PrefillRate  float64             `json:"prefill_tokens_per_s"`

	// These cover the decode loop: every token after the first.
	DecodeRate       float64 `json:"decode_tokens_per_s"`
	HostFallbacks    uint64  `json:"host_fallbacks"`
	ContiguousCopies uint64  `json:"contiguous_copies"`
	Compiles         uint64  `json:"kernel_compiles"`
	HostWaits        uint64  `json:"host_waits"`
}

func generateCommand() *cobra.Command {
	var (
		model              modelFlags
		profiling          profileFlags
		prompt, deviceName string
		options            models.GenerateOptions
		asJSON, strict     bool
	)
	command := &cobra.Command{
		Use:     "generate --model M --prompt P",
		Short:   "Continue a prompt with a language model",
		Example: `  ingot generate --model openai-community/gpt2 --prompt "The capital of France is"`,
		Args:    cobra.NoArgs,
		RunE: work(func(c *cobra.Command, _ []string) error {
			if err := checkSampling(options); err != nil {
				return err
			}
			if options.Temperature == 0 && (options.TopK > 0 || options.TopP < 1) {
				fmt.Fprintln(c.ErrOrStderr(), "ingot: --top-k and --top-p have no effect at temperature 0; add --temperature 1 to sample")
			}
			if !c.Flags().Changed("seed") {
				options.Seed = uint64(rand.Uint32())
			}
			if strict {
				options.Scope = append(options.Scope, ops.Strict())
			}
			if err := profiling.check(); err != nil {
				return err
			}
			device, err := chooseDevice(c, deviceName)
			if err != nil {
				return err
			}
			m, err := models.Load(c.Context(), model.name, models.LoadOptions{Device: device, Hub: model.hubOptions(c.ErrOrStderr())})
			if err != nil {
				return err
			}
			defer m.Release()

			text := c.OutOrStdout()
			if asJSON {
				text = io.Discard
			}
			options.Scope = append(options.Scope, profiling.options()...)
			r, err := generate(c.Context(), m, device, prompt, options, &profiling.counters, text)
			if len(r.TokenIDs) > 0 {
				fmt.Fprintln(text)
			}
			switch {
			case err != nil:
			case asJSON:
				err = printJSON(c.OutOrStdout(), r)
			default:
				fmt.Fprintf(c.ErrOrStderr(), "[%d tokens on %v, ended by %s; prefill %.1f and decode %.1f tokens/s; %d host fallbacks, %d contiguous copies]\n",
					len(r.TokenIDs), device, r.FinishReason, r.PrefillRate, r.DecodeRate, r.HostFallbacks, r.ContiguousCopies)
			}
			return errors.Join(err, profiling.finish(c.Context(), device, c.ErrOrStderr()))
		}),
	}
	model.register(command)
	profiling.register(command)
	flags := command.Flags()
	flags.StringVar(&prompt, "prompt", "", "the text to continue")
	flags.StringVar(&deviceName, "device", "cpu", "cpu, a device that 'ingot devices' lists, or auto")
	flags.IntVar(&options.MaxTokens, "max-tokens", 64, "the most tokens to generate")
	flags.Float64Var(&options.Temperature, "temperature", 0, "sample at this temperature; 0 always picks the likeliest token")
	flags.IntVar(&options.TopK, "top-k", 0, "sample among the k likeliest tokens; 0 keeps all")
	flags.Float64Var(&options.TopP, "top-p", 1, "sample among the fewest likeliest tokens whose probabilities reach p")
	flags.Uint64Var(&options.Seed, "seed", 0, "repeat a sampled generation (default random)")
	flags.BoolVar(&options.IgnoreEOS, "ignore-eos", false, "go on past the end-of-text token")
	flags.BoolVar(&strict, "strict", false, "fail on any host fallback or layout copy")
	flags.Bool("eager", true, "run each operation as the model calls it")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object with the text, the ids and the counters")
	command.MarkFlagRequired("prompt")
	return command
}

// checkSampling refuses bad flags before a model is downloaded.
func checkSampling(o models.GenerateOptions) error {
	switch {
	case o.MaxTokens < 1:
		return wrongCallf("--max-tokens is %d; it must be at least 1", o.MaxTokens)
	case !(o.Temperature >= 0) || math.IsInf(o.Temperature, 1):
		return wrongCallf("--temperature is %v; it must be a number from 0 up", o.Temperature)
	case o.TopK < 0:
		return wrongCallf("--top-k is %d; it must be 0 or more", o.TopK)
	case !(o.TopP > 0 && o.TopP <= 1):
		return wrongCallf("--top-p is %v; it must be above 0 and at most 1", o.TopP)
	}
	return nil
}

// generate writes the continuation to w as it comes, and measures it by the counters that options.Scope feeds.
func generate(ctx context.Context, m *models.Model, device tensor.Device, prompt string, options models.GenerateOptions, counters *profile.Counters, w io.Writer) (report, error) {
	ids, err := m.Tokenizer().Encode(prompt)
	if err != nil {
		return report{}, err
	}
	r := report{Device: device, PromptTokens: max(len(ids), 1)}
	if options.Temperature > 0 {
		r.Seed = &options.Seed
	}
	type reading struct {
		at                                 time.Time
		fallbacks, copies, compiles, waits uint64
	}
	read := func() reading {
		stats := device.Stats()
		return reading{time.Now(), counters.HostFallbackCount(), counters.ContiguousCopyCount(), stats.Compiles, stats.HostWaits}
	}

	var text strings.Builder
	var first, last reading
	start := time.Now()
	for token, err := range m.GenerateFrom(ctx, ids, options) {
		if err != nil {
			return r, err
		}
		if last = read(); len(r.TokenIDs) == 0 {
			first = last
		}
		r.TokenIDs, r.FinishReason = append(r.TokenIDs, token.ID), token.Finish
		if _, err := io.WriteString(io.MultiWriter(&text, w), token.Text); err != nil {
			return r, err
		}
	}
	r.Text = text.String()
	r.PrefillRate, r.DecodeRate = rate(r.PromptTokens, first.at.Sub(start)), rate(len(r.TokenIDs)-1, last.at.Sub(first.at))
	r.HostFallbacks, r.ContiguousCopies = last.fallbacks-first.fallbacks, last.copies-first.copies
	r.Compiles, r.HostWaits = last.compiles-first.compiles, last.waits-first.waits
	return r, nil
}

func rate(tokens int, elapsed time.Duration) float64 {
	if elapsed <= 0 {
		return 0
	}
	return float64(tokens) / elapsed.Seconds()
}
