package qualification

import (
	"encoding/json"
	"regexp"
	"strconv"
	"time"

	"github.com/ingot/ingot/internal/atomicfile"
	"github.com/ingot/ingot/tensor"
)

// receiptVersion rises when a field of the JSON changes its meaning or goes away.
const receiptVersion = 1

// A Receipt says what one binary did on one device. It names no host and no user.
type Receipt struct {
	Version  int       `json:"version"`
	Status   Status    `json:"status"` // Pass if every workload passed.
	Time     time.Time `json:"time"`
	Platform string    `json:"platform"`
	Source   Source    `json:"source"`
	// Device holds the kind of evidence: only hardware is proof for a GPU.
	Device    tensor.DeviceInfo `json:"device"`
	Depth     Depth             `json:"depth"`
	Filter    string            `json:"filter,omitempty"` // [Options.Case]. With one, the workloads are incomplete.
	Workloads []Outcome         `json:"workloads"`
}

// An Outcome is what became of one workload.
type Outcome struct {
	Name   string `json:"name"`
	Digest string `json:"digest"` // Of the names of the cases that ran, in order.
	Tally
	Seconds  float64  `json:"seconds"` // With the references and compiles: it is no measure of speed.
	Failures []Result `json:"failures,omitempty"`
	Groups   []Group  `json:"groups"`
}

// A Group is the cases of one operation and dtype, or of some other pair of leading names.
type Group struct {
	Name string `json:"name"`
	Tally
}

// A Tally adds up cases.
type Tally struct {
	Status Status `json:"status"` // Pass if there are cases and they all passed, and otherwise Fail.
	Cases  int    `json:"cases"`
	Failed int    `json:"failed,omitempty"` // With those that were skipped.
	Measurements
}

func (t *Tally) count(r Result) {
	t.Cases++
	if r.Status != Pass {
		t.Failed++
	}
	if t.Status = Pass; t.Failed > 0 {
		t.Status = Fail
	}
	t.add(r.Measurements)
	for _, x := range []*float64{&t.Abs, &t.Rel, &t.MaxError, &t.Used} {
		if short, err := strconv.ParseFloat(strconv.FormatFloat(*x, 'g', 3, 64), 64); err == nil {
			*x = short
		}
	}
}

// JSON returns the receipt with one line for each group and failure, so that two compare well as text.
func (r *Receipt) JSON() ([]byte, error) {
	text, err := json.MarshalIndent(r, "", "\t")
	if err != nil {
		return nil, err
	}
	innermostBreaks := regexp.MustCompile(`\n\t{5}|\n\t{4}(\})`)
	return append(innermostBreaks.ReplaceAll(text, []byte("$1")), '\n'), nil
}

// WriteFile writes [Receipt.JSON] so that the file is never seen in part.
func (r *Receipt) WriteFile(path string) error {
	text, err := r.JSON()
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, text)
}
