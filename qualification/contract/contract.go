// Package contract holds small programs whose answers are known. Each stands
// for a kind of fault that users of other tensor libraries have met. The
// answers are PyTorch's or follow from the definitions, so unlike package parity
// this also checks the reference and the code that all devices share.
package contract

import (
	_ "embed"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
)

// Workload returns the known answers, under the name "contract". They are the same at each depth.
func Workload() qualification.Workload {
	var cases []qualification.Case
	for _, k := range slices.Concat(
		views(), empties(), specials(), precision(), limits(), faults(),
		knownElementwise(), knownRandom(), knownReduction(), knownIndex(), knownConvolution(), knownRow(),
	) {
		cases = append(cases, qualification.Case{Name: k.name, Run: k.run})
	}
	return qualification.MustParse(declaration, qualification.NewWorkload("contract", cases...))
}

//go:embed workload.toml
var declaration string

// A known is a program that checks its own results.
type known struct {
	name    string
	program func(desk)
}

func (k known) run(t *qualification.Trial) error {
	return t.Run(func(s *ops.Scope) error {
		k.program(desk{s, t})
		return nil
	})
}
