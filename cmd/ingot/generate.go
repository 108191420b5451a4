package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/models"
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
		model     loadFlags
		steps     stepFlags
		sampling  samplingFlags
		profiling profileFlags
		prompt    string
		asJSON    bool
	)
	command := &cobra.Command{
		Use:     "generate --model M --prompt P",
		Short:   "Continue a prompt with a language model",
		Example: `  ingot generate --model openai-community/gpt2 --prompt "The capital of France is"`,
		Args:    cobra.NoArgs,
		RunE: work(func(c *cobra.Command, _ []string) error {
			options, err := sampling.resolve(c)
			if err != nil {
				return err
			}
			if err := profiling.check(); err != nil {
				return err
			}
			m, err := model.load(c)
			if err != nil {
				return err
			}
			defer m.Release()
			device := m.Device()

			text := c.OutOrStdout()
			if asJSON {
				text = io.Discard
			}
			options.Eager, options.Scope = steps.eager, append(steps.scope(), profiling.options()...)
			r, err := generate(c.Context(), m, prompt, options, &profiling.counters, text)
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
	steps.register(command)
	sampling.register(command, 64)
	profiling.register(command)
	flags := command.Flags()
	flags.StringVar(&prompt, "prompt", "", "the text to continue")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object with the text, the ids and the counters")
	command.MarkFlagRequired("prompt")
	return command
}

// generate writes the continuation to w as it comes, and measures it by the counters that options.Scope feeds.
func generate(ctx context.Context, m *models.Model, prompt string, options models.GenerateOptions, counters *profile.Counters, w io.Writer) (report, error) {
	p, err := m.TextPrompt(prompt)
	if err != nil {
		return report{}, err
	}
	device := m.Device()
	r := report{Device: device, PromptTokens: len(p.Tokens)}
	if options.Temperature > 0 {
		r.Seed = &options.Seed
	}
	type reading struct {
		at                                 time.Time
		fallbacks, copies, compiles, waits uint64
	}
	read := func() reading {
		stats := device.Stats()
		return reading{time.Now(), counters.Read().HostFallbacks, counters.Read().ContiguousCopies, stats.Compiles, stats.HostWaits}
	}

	var text strings.Builder
	var first, last reading
	start := time.Now()
	for token, err := range m.GenerateFrom(ctx, p, options) {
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
