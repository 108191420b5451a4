// Package workloads lists what ingot qualify runs, for a program that qualifies a backend of its own.
package workloads

import (
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/contract"
	"github.com/ingot/ingot/qualification/internal/concurrency"
	"github.com/ingot/ingot/qualification/internal/decode"
	"github.com/ingot/ingot/qualification/internal/encode"
	"github.com/ingot/ingot/qualification/internal/replay"
	"github.com/ingot/ingot/qualification/internal/roofline"
	"github.com/ingot/ingot/qualification/internal/soak"
	"github.com/ingot/ingot/qualification/internal/training"
	"github.com/ingot/ingot/qualification/internal/transfer"
	"github.com/ingot/ingot/qualification/parity"
)

// All returns the workloads that ingot qualify runs by default, in its order. A later release may add to them.
func All() []qualification.Workload {
	return []qualification.Workload{
		contract.Workload(), parity.Workload(), transfer.Workload(), decode.Workload(), decode.Quantized(), encode.Workload(),
		training.Workload(), replay.Workload(), soak.Workload(), concurrency.Workload(), roofline.Workload(),
	}
}
