package qualification

import (
	"fmt"

	"github.com/ingot/ingot/qualification/receipt"
)

// Expect returns what any whole run of w at a depth must be asked: its rules,
// its cases' names and their hash. It runs nothing and opens no device. Package
// gate uses it to tell w from a weaker workload of the same name.
func (w Workload) Expect(depth Depth) (*receipt.Workload, error) {
	plans, err := Options{Depth: depth}.plan([]Workload{w})
	if err != nil {
		return nil, fmt.Errorf("qualification: %w", err)
	}
	record := plans[0].record
	for _, c := range plans[0].cases {
		record.Results = append(record.Results, receipt.Result{Case: c.Name, Status: receipt.Skip})
	}
	r := receipt.Receipt{Workloads: []receipt.Workload{record}}
	return &r.Workloads[0], r.Seal()
}
