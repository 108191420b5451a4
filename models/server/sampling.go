package server

import (
	"encoding/json"
	"math"
	"math/rand/v2"

	"github.com/ingot/ingot/models"
)

// An order is what the two kinds of completion request have in common.
type order struct {
	options      models.GenerateOptions
	choices      int // For each prompt.
	stream       bool
	includeUsage bool
}

// Every stop string is searched for after every token, on the time of the whole batch.
const maxStops, maxStopBytes = 32, 1024

// harmlessInCompletions has OpenAI's parameters, and one that other servers' clients send.
var harmlessInCompletions = harmless{
	"user": nil, "metadata": nil, "store": nil, "service_tier": nil, "safety_identifier": nil,
	"prompt_cache_key": nil, "prompt_cache_options": nil, "prompt_cache_retention": nil, "prediction": nil, "parallel_tool_calls": nil,
	"logprobs": {"false"}, "top_logprobs": {"0"}, "logit_bias": {"{}"}, "echo": {"false"}, "best_of": {"1"}, "suffix": {`""`},
	"tools": {"[]"}, "tool_choice": {`"none"`, `"auto"`}, "functions": {"[]"}, "function_call": {`"none"`, `"auto"`},
	"response_format": {`{"type":"text"}`}, "modalities": {`["text"]`},
	"min_p": {"0"},
}

// readOrder has OpenAI's defaults and ranges.
func readOrder(p *params, maxTokens int) order {
	r := order{choices: 1, options: models.GenerateOptions{MaxTokens: maxTokens, Temperature: 1, TopP: 1}}
	o := &r.options
	takeBetween(p, "max_tokens", &o.MaxTokens, 1, math.MaxInt32)
	takeBetween(p, "max_completion_tokens", &o.MaxTokens, 1, math.MaxInt32)
	takeBetween(p, "temperature", &o.Temperature, 0, 2)
	takeBetween(p, "top_k", &o.TopK, 0, math.MaxInt32)
	takeBetween(p, "top_p", &o.TopP, 0, 1)
	if o.TopP == 0 {
		o.Temperature = 0 // Only the likeliest token is left.
	}
	takeBetween(p, "presence_penalty", &o.PresencePenalty, -2, 2)
	takeBetween(p, "frequency_penalty", &o.FrequencyPenalty, -2, 2)
	takeBetween(p, "repetition_penalty", &o.RepetitionPenalty, 0.01, 100)
	takeBetween(p, "n", &r.choices, 1, 128)
	p.take("ignore_eos", &o.IgnoreEOS)

	seed := rand.Int64()
	p.take("seed", &seed)
	o.Seed, o.Stop = uint64(seed), readStops(p)

	p.take("stream", &r.stream)
	var raw json.RawMessage
	if p.take("stream_options", &raw) {
		p.within("stream_options", raw, func(p *params) { p.take("include_usage", &r.includeUsage) }, harmless{"include_obfuscation": nil})
	}
	return r
}

func readStops(p *params) (stops []string) {
	var value any
	if !p.take("stop", &value) {
		return nil
	}
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	for _, item := range list {
		stop, _ := item.(string)
		if stops = append(stops, stop); stop == "" || len(stop) > maxStopBytes || len(stops) > maxStops {
			p.refuse("stop", "must be a string or up to %d of them, each of 1 to %d bytes", maxStops, maxStopBytes)
			return nil
		}
	}
	return stops
}
