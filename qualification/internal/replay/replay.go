// Package replay checks graphs on a device: fused kernels, the planning of memory, and
// replay from the device's own recordings. What they give must be what eager code gives.
package replay

import (
	_ "embed"
	"errors"

	"github.com/ingot/ingot/qualification"
)

// Workload returns the cases, under the name "replay".
func Workload() qualification.Workload {
	return qualification.MustParse(declaration, qualification.Workload{Name: "replay", Generate: generate})
}

//go:embed workload.toml
var declaration string

func generate(settings qualification.Settings) ([]qualification.Case, error) {
	var declared struct{ Programs int }
	if err := settings.Parameters(&declared); err != nil {
		return nil, err
	}
	if declared.Programs < 1 {
		return nil, errors.New("parameters: programs must be at least 1")
	}
	return cases(declared.Programs), nil
}

func cases(programs int) []qualification.Case {
	list := []qualification.Case{
		{Name: "fusion/scalars", Run: scalarsAreArguments},
		{Name: "fusion/dtypes", Run: dtypesHaveTheirOwnKernels},
		{Name: "fusion/constants", Run: constantsKeepTheirBits},
		{Name: "fusion/operands", Run: manyOperandsAreSplit},
		{Name: "memory/shared", Run: sharedValuesSurvive},
		{Name: "memory/kept", Run: keptResultsSurvive},
		{Name: "memory/written", Run: promisesIgnoreLaterWrites},
		{Name: "random", Run: eachRunDrawsAnew},
		{Name: "fault", Run: faultsAreReported},
		{Name: "decode", Run: decodes},
		{Name: "training", Run: trains},
	}
	for number := range programs {
		list = append(list, programCase(number))
	}
	return list
}
