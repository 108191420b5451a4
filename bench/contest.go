package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"
)

// A unit says how to show a cost, which is in seconds or in bytes.
type unit struct {
	name string
	size float64
	rate bool // the figure is work per cost, so that more is better
}

var (
	gflops       = unit{"GFLOP/s", 1e9, true}
	gigabytes    = unit{"GB/s", 1e9, true}
	tokens       = unit{"tokens/s", 1, true}
	images       = unit{"images/s", 1, true}
	texts        = unit{"texts/s", 1, true}
	percent      = unit{"% of a core", 0.01, false}
	milliseconds = unit{"ms", 1e-3, false}
	microseconds = unit{"µs", 1e-6, false}
	nanoseconds  = unit{"ns", 1e-9, false}
	mebibytes    = unit{"MiB", 1 << 20, false}
)

// A work is what the contenders in a row do.
type work struct {
	unit     unit
	amount   float64  // operations, bytes or tokens in one repetition; used by rates
	peers    []string // those that take part
	once     bool     // its figure needs neither a warm-up nor a second round
	anywhere bool     // it can run on any device, against PyTorch
	// prepare checks that the contenders agree, and returns them with ingot first.
	prepare func(context.Context, *session) ([]contender, error)
}

func (w work) figure(cost float64) float64 {
	if w.unit.rate {
		return w.amount / cost / w.unit.size
	}
	return cost / w.unit.size
}

type contender struct {
	name string
	// turn returns the cost of one repetition.
	turn func() (float64, error)
	// settle, unless it is nil, returns once the turn has left no thread spinning.
	settle func() error
}

const (
	// usualTurn is long against the waking of threads, and short against the
	// drift of a shared machine's speed.
	usualTurn = 150 * time.Millisecond
	// settleTime lets ingot's workers, which spin for microseconds, and Go's collector stop.
	settleTime = 5 * time.Millisecond
)

// repeating makes a turn of run, which returns the seconds that n repetitions
// took. The first turn finds an n that takes about the given time.
func repeating(length time.Duration, run func(n int) (float64, error)) func() (float64, error) {
	n, calibrated := 1, false
	return func() (float64, error) {
		for {
			seconds, err := run(n)
			cost := seconds / float64(n)
			if err != nil || calibrated {
				return cost, err
			}
			n = int(math.Ceil(float64(n) * min(length.Seconds()/seconds, 100)))
			if calibrated = seconds >= length.Seconds()/2; calibrated {
				return cost, nil
			}
		}
	}
}

// scaled multiplies a turn's cost.
func scaled(turn func() (float64, error), factor float64) func() (float64, error) {
	return func() (float64, error) {
		cost, err := turn()
		return cost * factor, err
	}
}

// ingot is the contender that repeats work in this process.
func (s *session) ingot(run func(n int) (time.Duration, error)) contender {
	turn := repeating(s.turn, func(n int) (float64, error) {
		elapsed, err := run(n)
		return elapsed.Seconds(), err
	})
	return contender{"ingot", turn, func() error {
		time.Sleep(settleTime)
		return nil
	}}
}

// hold gives each contender one turn in each round, after a round of warming
// up. The order rotates, so that none always inherits the same one's caches.
func hold(ctx context.Context, w work, contenders []contender, rounds int) ([]series, error) {
	first := -1
	if w.once {
		first, rounds = 0, 1
	}
	figures := make([][]float64, len(contenders))
	for round := first; round < rounds; round++ {
		for place := range contenders {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			i := (place + round - first) % len(contenders)
			cost, err := contenders[i].turn()
			// Of two contenders, the last of a round is the first of the next.
			again := place == 1 && len(contenders) == 2 && round < rounds-1
			if settle := contenders[i].settle; err == nil && settle != nil && !again {
				err = settle()
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", contenders[i].name, err)
			}
			if round >= 0 {
				figures[i] = append(figures[i], w.figure(cost))
			}
		}
	}
	all := make([]series, len(contenders))
	for i, c := range contenders {
		all[i] = summarize(c.name, figures[i])
	}
	return all, nil
}

// A series is one figure from each round.
type series struct {
	Name   string    `json:"name"`
	Median float64   `json:"median"`
	Spread float64   `json:"spread"` // Half the interquartile range, as a fraction of the median.
	Rounds []float64 `json:"rounds"`
}

func summarize(name string, rounds []float64) series {
	sorted := slices.Sorted(slices.Values(rounds))
	quantile := func(q float64) float64 {
		whole, part := math.Modf(q * float64(len(sorted)-1))
		low, high := sorted[int(whole)], sorted[min(int(whole)+1, len(sorted)-1)]
		return low + part*(high-low)
	}
	median := quantile(0.5)
	if median == 0 {
		return series{Name: name, Rounds: rounds}
	}
	return series{name, median, (quantile(0.75) - quantile(0.25)) / 2 / median, rounds}
}

// A result is what a row showed.
type result struct {
	Row        string   `json:"row"`
	Unit       string   `json:"unit"`
	Contenders []series `json:"contenders,omitempty"`
	Ratio      *series  `json:"ratio,omitempty"` // ingot's figure over that of its best rival, whose name it has.
	AtLeast    float64  `json:"at_least,omitempty"`
	AtMost     float64  `json:"at_most,omitempty"`
	Verdict    string   `json:"verdict,omitempty"` // "met" or "missed"
	Error      string   `json:"error,omitempty"`
}

// judge takes the ratio round by round, where the machine's drift cancels.
func judge(r row, contenders []series) result {
	out := result{Row: r.name, Unit: r.work.unit.name, Contenders: contenders}
	atLeastAsGood := func(a, b float64) bool { return a == b || a > b == r.work.unit.rate }
	value := contenders[0].Median
	if rivals := contenders[1:]; len(rivals) > 0 {
		best := rivals[0]
		for _, rival := range rivals {
			if atLeastAsGood(rival.Median, best.Median) {
				best = rival
			}
		}
		ratios := slices.Clone(contenders[0].Rounds)
		for i := range ratios {
			ratios[i] /= best.Rounds[i]
		}
		out.Ratio = new(summarize(best.Name, ratios))
		value = out.Ratio.Median
	} else if r.work.peers != nil {
		return out // the target is a ratio to peers that were left out
	}
	if r.target == 0 {
		return out
	}
	if r.work.unit.rate {
		out.AtLeast = r.target
	} else {
		out.AtMost = r.target
	}
	if out.Verdict = "missed"; atLeastAsGood(value, r.target) {
		out.Verdict = "met"
	}
	return out
}
