package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/ops"
)

// loadFlags say which model to load, where and in what form.
type loadFlags struct {
	modelFlags
	device, quantize string
}

func (f *loadFlags) register(c *cobra.Command) {
	f.modelFlags.register(c)
	c.Flags().StringVar(&f.device, "device", "cpu", "cpu, a device that 'ingot devices' lists, or auto")
	c.Flags().StringVar(&f.quantize, "quantize", "", "convert the matrices to q8_0 or q4_0 as they are loaded")
}

func (f *loadFlags) load(c *cobra.Command) (*models.Model, error) {
	format, err := models.ParseQuantization(f.quantize)
	if err != nil {
		return nil, wrongCallf("--quantize: %v", err)
	}
	device, err := chooseDevice(c, f.device)
	if err != nil {
		return nil, err
	}
	return models.Load(c.Context(), f.name, models.LoadOptions{Device: device, Quantize: format, Hub: f.hubOptions(c.ErrOrStderr())})
}

// stepFlags say how a model's steps are run.
type stepFlags struct{ eager, strict bool }

func (f *stepFlags) register(c *cobra.Command) {
	c.Flags().BoolVar(&f.eager, "eager", false, "run each operation as the model calls it, in place of replaying a recorded step")
	c.Flags().BoolVar(&f.strict, "strict", false, "fail on any host fallback or layout copy")
}

func (f *stepFlags) scope() []ops.Option {
	if f.strict {
		return []ops.Option{ops.Strict()}
	}
	return nil
}

// samplingFlags say how tokens are picked, and when to stop.
type samplingFlags struct{ options models.GenerateOptions }

func (f *samplingFlags) register(c *cobra.Command, maxTokens int) {
	flags, o := c.Flags(), &f.options
	flags.IntVar(&o.MaxTokens, "max-tokens", maxTokens, "the most tokens to generate")
	flags.Float64Var(&o.Temperature, "temperature", 0, "sample at this temperature; 0 always picks the likeliest token")
	flags.IntVar(&o.TopK, "top-k", 0, "sample among the k likeliest tokens; 0 keeps all")
	flags.Float64Var(&o.TopP, "top-p", 1, "sample among the fewest likeliest tokens whose probabilities reach p")
	flags.Float64Var(&o.RepetitionPenalty, "repetition-penalty", 1, "above 1, make tokens that are in the prompt or the text so far less likely")
	flags.Uint64Var(&o.Seed, "seed", 0, "repeat a sampled generation (default random)")
	flags.BoolVar(&o.IgnoreEOS, "ignore-eos", false, "go on past the end-of-text token")
	flags.StringArrayVar(&o.Stop, "stop", nil, "end the text before this `string`; may be repeated")
}

// resolve refuses bad flags before a model is downloaded.
func (f *samplingFlags) resolve(c *cobra.Command) (models.GenerateOptions, error) {
	o := f.options
	switch {
	case o.MaxTokens < 1:
		return o, wrongCallf("--max-tokens is %d; it must be at least 1", o.MaxTokens)
	case !(o.Temperature >= 0) || math.IsInf(o.Temperature, 1):
		return o, wrongCallf("--temperature is %v; it must be a number from 0 up", o.Temperature)
	case o.TopK < 0:
		return o, wrongCallf("--top-k is %d; it must be 0 or more", o.TopK)
	case !(o.TopP > 0 && o.TopP <= 1):
		return o, wrongCallf("--top-p is %v; it must be above 0 and at most 1", o.TopP)
	case !(o.RepetitionPenalty > 0) || math.IsInf(o.RepetitionPenalty, 1):
		return o, wrongCallf("--repetition-penalty is %v; it must be a number above 0", o.RepetitionPenalty)
	case slices.Contains(o.Stop, ""):
		return o, wrongCallf("--stop is empty; leave it out")
	case o.Temperature == 0 && (o.TopK > 0 || o.TopP < 1):
		fmt.Fprintln(c.ErrOrStderr(), "ingot: --top-k and --top-p have no effect at temperature 0; add --temperature 1 to sample")
	}
	if !c.Flags().Changed("seed") {
		o.Seed = uint64(rand.Uint32())
	}
	return o, nil
}
