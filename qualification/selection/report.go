package selection

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/ingot/ingot/internal/plaintext"
	"github.com/ingot/ingot/tensor"
)

// A Cause is the kind of reason for which a backend or a device is not used.
type Cause string

// The causes.
const (
	Disabled    Cause = "disabled"     // The backend is not linked, or is switched off.
	Unavailable Cause = "unavailable"  // The driver is absent, or gave an error.
	Crash       Cause = "crash"        // It ended its process, or used too much memory.
	Hang        Cause = "hang"         // It did not answer in time.
	NotHardware Cause = "not-hardware" // The device is software or emulated.
	Unfit       Cause = "unfit"        // It lacks something that the options ask for.
	Wrong       Cause = "wrong"        // It gave a wrong answer.
	Duplicate   Cause = "duplicate"    // The same card is faster through another driver.
	Slower      Cause = "slower"       // It would do, but another is faster.
)

// A Problem is why something is not used. The zero value is none.
type Problem struct {
	Cause  Cause  `json:"cause,omitempty"`
	Reason string `json:"reason,omitempty"`
	Log    string `json:"log,omitempty"` // What a child printed before it died.
}

// Speed is a rough measure, good for telling devices apart and no more.
type Speed struct {
	GFLOPS float64 `json:"gflop_per_s"` // Of a square F32 product.
	GBPS   float64 `json:"gb_per_s"`    // Of an F32 addition.
}

// score is the geometric mean, since a prompt is bound by the one and each token by the other.
func (s Speed) score() float64 { return math.Sqrt(s.GFLOPS * s.GBPS) }

func (s Speed) String() string { return fmt.Sprintf("%.4g GFLOP/s and %.4g GB/s", s.GFLOPS, s.GBPS) }

// A Candidate is a device and the verdict on it. Only the chosen one has no problem.
type Candidate struct {
	tensor.DeviceInfo
	Problem
	Speed  Speed `json:"speed,omitzero"`   // Zero if it was not timed.
	Cached bool  `json:"cached,omitempty"` // The check and the speed are an earlier run's.
}

// A Report is a choice and its reasons.
type Report struct {
	// Ranked has the devices that will do, one for each card, the fastest first.
	Ranked []tensor.Device `json:"ranked"`
	// Isolated says that drivers were loaded only in child processes.
	Isolated   bool        `json:"isolated"`
	Candidates []Candidate `json:"devices"` // The CPU first.
	Backends   []Absence   `json:"backends,omitempty"`
	// CacheError says why a verdict could not be kept, which costs only time.
	CacheError string `json:"cache_error,omitempty"`
}

// String gives a line for each device and each absent backend.
func (r *Report) String() string {
	var lines []string
	for _, c := range r.Candidates {
		line := fmt.Sprintf("%v (%s): %s", c.Device, c.Name, cmp.Or(c.Reason, "chosen"))
		if c.Cause == "" && c.Speed != (Speed{}) {
			line += ", at " + c.Speed.String()
		}
		if c.Cached {
			line += " (cached)"
		}
		lines = append(lines, line)
	}
	for _, b := range r.Backends {
		lines = append(lines, b.Backend+": "+b.Reason)
	}
	if r.CacheError != "" {
		lines = append(lines, "the verdict was not cached: "+r.CacheError)
	}
	if !r.Isolated {
		lines = append(lines, "not isolated: drivers were loaded in this process; call qualification.Main first in main")
	}
	return plaintext.Lines(strings.Join(lines, "\n"))
}
