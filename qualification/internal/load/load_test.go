package load

import (
	"testing"
	"time"
)

func TestOnlyTimeAwayFromTheProcessorIsLoad(t *testing.T) {
	const µs = time.Microsecond
	for name, c := range map[string]struct {
		steps []time.Duration // Between readings, repeated.
		want  float64
	}{
		"alone":          {[]time.Duration{µs}, 0},
		"interrupts":     {[]time.Duration{µs, µs, 48 * µs}, 0},
		"a coarse clock": {[]time.Duration{0, 0, 500 * µs}, 0},
		"a rival":        {[]time.Duration{50 * µs, 50 * µs, 50 * µs, 50 * µs, 200 * µs}, 0.5},
	} {
		var now time.Duration
		readings := 0
		got := lost(4000*µs, func() time.Duration {
			now += c.steps[readings%len(c.steps)]
			readings++
			return now
		})
		if got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
