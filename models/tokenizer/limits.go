package tokenizer

import (
	"fmt"
	"math"
	"slices"
)

// These keep the time and memory that a text takes in proportion to its length,
// whatever the files ask for. Published tokenizers are far within them.
const (
	maxSteps        = 1024     // of each stage, Sequences included
	maxRespellings  = 4        // ByteLevel and Metaspace pre-tokenizers, each of which can multiply the text
	maxGrowth       = 64       // the factor by which normalizing or decoding may lengthen a text
	maxFrameIDs     = 1024     // that one template puts around a text
	maxSoughtBytes  = 4096     // of an added token or a word piece, which is tried at each position
	maxPatternBytes = 64 << 10 // of a regular expression
	maxIDGap        = 1 << 20  // ids without a token, so that a table of Size entries is safe to make
)

// normalizedLimit returns the most bytes that normalizing may make of text.
// The allowance is for what is prepended to a short one.
func normalizedLimit(text string) int {
	const allowance = 16
	return min(len(text)+allowance, maxTextBytes/maxGrowth) * maxGrowth
}

func checkLimits(file *tokenizerFile) error {
	for _, stage := range []*part{file.Normalizer, file.PreTokenizer, file.PostProcessor, file.Decoder} {
		if n := len(stage.appendSteps(nil)); n > maxSteps {
			return overLimit("the steps of a Sequence", n, maxSteps)
		}
	}
	respellings := slices.DeleteFunc(file.PreTokenizer.appendSteps(nil), func(p *part) bool { return p.Type != "ByteLevel" && p.Type != "Metaspace" })
	if len(respellings) > maxRespellings {
		return overLimit("ByteLevel and Metaspace pre-tokenizers", len(respellings), maxRespellings)
	}
	growth := 1.0
	for _, p := range flatten(file.Decoder) {
		if old := or(p.Pattern.String, ""); p.Type == "Replace" && old != "" {
			growth *= max(float64(len(p.Content))/float64(len(old)), 1)
		}
		if growth > maxGrowth {
			return overLimit("the factor by which Replace decoders lengthen a token", int(math.Ceil(min(growth, math.MaxInt32))), maxGrowth)
		}
	}
	return nil
}

// appendSteps appends p and all the parts within it.
func (p *part) appendSteps(steps []*part) []*part {
	if p == nil {
		return steps
	}
	steps = append(steps, p)
	for _, inner := range slices.Concat(p.Normalizers, p.PreTokenizers, p.Processors, p.Decoders) {
		if inner == nil {
			inner = new(part) // A null is a step too, which does nothing.
		}
		steps = inner.appendSteps(steps)
	}
	return steps
}

func overLimit(what string, n, limit int) error {
	return fmt.Errorf("%s: %d is over the limit of %d; check any edits to the file", what, n, limit)
}
