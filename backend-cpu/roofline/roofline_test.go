package roofline

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

var measures = map[string]func(context.Context, int) (float64, error){"PeakFLOPS": PeakFLOPS, "ReadBandwidth": ReadBandwidth}

func TestEachMeasureGivesARateAndKeepsNoMemory(t *testing.T) {
	for name, measure := range measures {
		rate, err := measure(t.Context(), 0)
		if err != nil || !(rate > 0) || math.IsInf(rate, 0) {
			t.Errorf("%s: %v, %v", name, rate, err)
		}
		t.Logf("%s: %.3g", name, rate)
	}
	if s := driver.Host().Stats(); s.InUse+s.Cached != 0 {
		t.Errorf("memory is still held: %+v", s)
	}
}

func TestEveryTrialWorksOnEachPieceOnce(t *testing.T) {
	visits := make([]int, 100)
	fastest(t.Context(), 3, len(visits), func(i int) int {
		visits[i]++
		return 1
	})
	if slices.Min(visits) != trials || slices.Max(visits) != trials {
		t.Errorf("visits %v, want %d each", visits, trials)
	}
}

func TestCancellingAndLackOfMemoryAreErrors(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := PeakFLOPS(ctx, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: error %v", err)
	}
	driver.Host().SetMemoryLimit(1 << 20)
	defer driver.Host().SetMemoryLimit(0)
	if _, err := ReadBandwidth(t.Context(), 1); !errors.Is(err, driver.ErrOutOfMemory) {
		t.Errorf("over the memory limit: error %v", err)
	}
}
