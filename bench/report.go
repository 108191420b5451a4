package main

import (
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A report is a whole run, as --json prints it.
type report struct {
	Processor string             `json:"processor"`
	Vector    string             `json:"vector"`
	CPUs      int                `json:"cpus"`
	Threads   int                `json:"threads"`
	Rounds    int                `json:"rounds"`
	Turn      float64            `json:"turn_seconds"`
	Go        string             `json:"go"`
	Model     string             `json:"model"`
	Device    *tensor.DeviceInfo `json:"device,omitempty"`
	Peers     []peerVersion      `json:"peers,omitempty"`
	Results   []result           `json:"results"`
}

type peerVersion struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

func newReport(s *session) (*report, error) {
	host, err := tensor.CPU.Info()
	if err != nil {
		return nil, err
	}
	r := &report{
		Processor: host.Name, Vector: host.Capabilities.Vector, CPUs: runtime.NumCPU(), Threads: s.threads, Rounds: s.rounds, Turn: s.turn.Seconds(),
		Go: fmt.Sprintf("%s %s/%s", runtime.Version(), runtime.GOOS, runtime.GOARCH), Model: s.model,
	}
	for _, p := range s.peers {
		r.Peers = append(r.Peers, peerVersion{p.name, p.version})
	}
	if s.device != tensor.CPU {
		info, err := s.device.Info()
		if err != nil {
			return nil, err
		}
		r.Device = &info
	}
	return r, nil
}

func (r *report) printHeader(w io.Writer) {
	line := func(name, format string, a ...any) { fmt.Fprintf(w, "%-9s %s\n", name, fmt.Sprintf(format, a...)) }
	line("machine", "%s; threads: %d of %d", r.Processor, r.Threads, r.CPUs)
	line("ingot", "%s, %s", r.Go, r.Vector)
	for _, p := range r.Peers {
		line(p.Name, "%s", p.Version)
	}
	if d := r.Device; d == nil {
		line("model", "%s", r.Model)
	} else if line("device", "%v, %s, %s", d.Device, d.Name, d.Kind); d.Kind != driver.Hardware {
		line("", "This is not a GPU. No figure here is a GPU's speed, and a GPU's driver will differ.")
	}
	line("figures", "medians of %d interleaved turns of %g s, ± half the interquartile range; ratio = ingot / best rival", r.Rounds, r.Turn)
	fmt.Fprintln(w)
	printColumns(w, "row", "unit", "ingot", "ratio", "target", "rivals")
}

func printColumns(w io.Writer, columns ...any) {
	fmt.Fprintln(w, strings.TrimRight(fmt.Sprintf("%-40s %-9s %-13s %-12s %-14s %s", columns...), " "))
}

func (r result) print(w io.Writer) {
	if r.Error != "" {
		fmt.Fprintf(w, "%-40s FAILED: %s\n", r.Row, r.Error)
		return
	}
	var ratio, target string
	if r.Ratio != nil {
		ratio = fmt.Sprintf("%.2f×%s", r.Ratio.Median, r.Ratio.spread())
	}
	if r.AtLeast != 0 {
		target = fmt.Sprintf("≥ %.3g ", r.AtLeast)
	} else if r.AtMost != 0 {
		target = fmt.Sprintf("≤ %.3g ", r.AtMost)
	}
	var rivals []string
	for _, rival := range r.Contenders[1:] {
		rivals = append(rivals, rival.Name+" "+rival.String())
	}
	verdict := strings.Replace(r.Verdict, "missed", "MISSED", 1)
	printColumns(w, r.Row, r.Unit, r.Contenders[0], ratio, target+verdict, strings.Join(rivals, ", "))
}

// String shows at least three significant digits.
func (s series) String() string {
	decimals := 0
	for x := s.Median; x > 0 && x < 100 && decimals < 6; x *= 10 {
		decimals++
	}
	return fmt.Sprintf("%.*f%s", decimals, s.Median, s.spread())
}

func (s series) spread() string {
	if len(s.Rounds) < 2 {
		return ""
	}
	return fmt.Sprintf(" ±%.0f%%", 100*s.Spread)
}
