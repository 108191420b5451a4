package report

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor/driver"
)

// The frame of every plot, in SVG's units, inside a box 520 wide.
const left, right, top = 56.0, 504.0, 20.0

// A plot is what page.html draws.
type plot struct {
	Bottom, Height float64
	XTitle, YTitle string
	XTicks, YTicks []mark
	Lines          []polyline
	Dots, Labels   []mark
}

type mark struct {
	X, Y        float64
	Text, Class string
}

type polyline struct{ Points, Class string }

// An axis maps the powers of ten from low to high onto the stretch from start to end.
type axis struct{ low, high, start, end float64 }

// at holds what lies beyond the axis at its ends.
func (a axis) at(value float64) float64 {
	share := (math.Log10(max(value, math.SmallestNonzeroFloat64)) - a.low) / (a.high - a.low)
	return a.start + (a.end-a.start)*min(max(share, 0), 1)
}

func (a axis) ticks(label func(float64) string) (ticks []mark) {
	for power := math.Ceil(a.low); power <= a.high; power++ {
		value := math.Pow10(int(power))
		ticks = append(ticks, mark{X: a.at(value), Y: a.at(value), Text: label(value)})
	}
	return ticks
}

// errorPlot has a dot for each group of cases that was not exact, at the share of its tolerance that it used.
type errorPlot struct {
	plot
	Exact   int // Groups without a dot.
	Closest []receipt.Group
}

var floatType = regexp.MustCompile(`/(b?f\d+)$`)

// Errors returns the plot of the receipt's errors, with a band for each dtype.
func (r *row) Errors() *errorPlot {
	const bandHeight, closest = 34, 3
	p, bands := new(errorPlot), map[string][]receipt.Group{}
	var names []string
	limits := []mark{{X: 1, Text: "limit"}} // At shares of the tolerance.
	for _, c := range r.Cells {
		if c == nil {
			continue
		}
		if share := c.Rules.Tolerance.Share; share > 0 && share < 1 {
			limits = append(limits, mark{X: share, Text: c.Name})
		}
		for _, g := range c.Sum.Groups {
			if g.Used == 0 {
				if g.Failed == 0 {
					p.Exact++
				}
				continue
			}
			band := "other"
			if m := floatType.FindStringSubmatch(g.Name); m != nil {
				band = m[1]
			}
			names, bands[band], p.Closest = appendNew(names, band), append(bands[band], g), append(p.Closest, g)
		}
	}
	slices.Sort(names)
	slices.SortStableFunc(p.Closest, func(a, b receipt.Group) int { return cmp.Compare(b.Used, a.Used) })
	p.Closest = p.Closest[:min(len(p.Closest), closest)]

	x := axis{-3, 0.5, left, right}
	p.Bottom = top + bandHeight*float64(len(names))
	p.Height, p.XTitle, p.XTicks = p.Bottom+42, "share of the tolerance used", x.ticks(percent)
	p.XTicks[0].Text = "≤ " + p.XTicks[0].Text
	for _, limit := range limits {
		p.Lines = append(p.Lines, polyline{fmt.Sprintf("%.1f,%g %.1[1]f,%[3]g", x.at(limit.X), top, p.Bottom), "limit"})
		p.Labels = append(p.Labels, mark{x.at(limit.X), top - 7, limit.Text, "middle limit"})
	}
	for i, name := range names {
		y := top + bandHeight*(float64(i)+0.5)
		p.YTicks = append(p.YTicks, mark{Y: y, Text: name})
		for _, g := range bands[name] {
			// A name keeps its height from plot to plot, and equal errors do not hide each other.
			spread := (float64(crc32.ChecksumIEEE([]byte(g.Name))%101)/100 - 0.5) * 0.65 * bandHeight
			dot := mark{x.at(g.Used), y + spread, fmt.Sprintf("%s: error %.3g, %s of its tolerance", g.Name, g.MaxError, percent(g.Used)), "dot"}
			if g.Failed > 0 {
				dot.Class = "dot bad"
			}
			p.Dots = append(p.Dots, dot)
		}
	}
	return p
}

// Roofline returns the plot of GFLOP/s against FLOP per byte, or nil unless
// hardware passed the cases that give both roofs: min(peak, bandwidth × intensity).
func (r *row) Roofline() *plot {
	kernels := r.kernels()
	var bandwidth, peak float64
	least, most := math.Inf(1), 0.0
	for _, k := range kernels {
		if k.streams {
			bandwidth = max(bandwidth, k.gflops/k.intensity)
		} else {
			peak = max(peak, k.gflops)
		}
		least, most = min(least, k.gflops), max(most, k.gflops)
	}
	if bandwidth == 0 || peak == 0 {
		return nil
	}
	p := &plot{Bottom: 250, Height: 292, XTitle: "FLOP per byte", YTitle: "GFLOP/s"}
	x := axis{-1.5, 3.5, left, right}
	start := math.Pow(10, x.low)
	y := axis{math.Floor(math.Log10(min(least, bandwidth*start))), math.Log10(most) + 0.5, p.Bottom, top}
	p.XTicks, p.YTicks = x.ticks(brief), y.ticks(brief)
	ridge := peak / bandwidth
	p.Lines = []polyline{{fmt.Sprintf("%g,%.1f %.1f,%.1f %g,%.1[4]f", left, y.at(bandwidth*start), x.at(ridge), y.at(peak), right), "roof"}}
	p.Labels = []mark{
		{x.at(ridge) + 4, y.at(peak) - 9, brief(peak) + " GFLOP/s", "roof"},
		{x.at(ridge/2) - 12, y.at(peak/2) - 2, brief(bandwidth) + " GB/s", "end roof"},
	}
	for _, k := range kernels {
		dot := mark{x.at(k.intensity), y.at(k.gflops), fmt.Sprintf("%s: %s GFLOP/s at %s FLOP per byte", k.name, brief(k.gflops), brief(k.intensity)), "dot big"}
		label := mark{dot.X + 9, dot.Y + 11, strings.TrimSuffix(k.name, "/f32"), ""}
		if !k.streams { // The two products lie close together under the roof, so one label goes each way.
			label = mark{dot.X - 2, dot.Y + 18, k.name, "end"}
			if k.name == "matmul/f16" {
				label = mark{dot.X - 2, dot.Y + 18, k.name, ""}
			}
		}
		p.Dots, p.Labels = append(p.Dots, dot), append(p.Labels, label)
	}
	return p
}

// A kernel is a case of the suite roofline, placed on the plot.
type kernel struct {
	name              string
	intensity, gflops float64
	streams           bool // It was measured in bytes.
}

func (r *row) kernels() (kernels []kernel) {
	// FLOP per byte of 4-byte elements: one sum for each read, one for two reads and a write, a product and a sum for each weight.
	streamed := map[string]float64{"read/f32": 1.0 / 4, "add/f32": 1.0 / 12, "gemv/f32": 2.0 / 4}
	elementBytes := map[string]float64{"matmul/f32": 4, "matmul/f16": 2}
	for _, c := range r.Cells {
		if c == nil || r.Device.Kind != driver.Hardware || cmp.Or(c.Rules.Suite, c.Name) != "roofline" {
			continue
		}
		for _, result := range c.Results {
			t, name := result.Timing, result.Case
			switch {
			case t == nil || result.Status != receipt.Pass && result.Cause != receipt.Slow || t.Rate < 1e-6 || t.Rate > 1e12 || t.Median <= 0:
			case slices.ContainsFunc(kernels, func(k kernel) bool { return k.name == name }):
			case streamed[name] > 0 && t.Unit == "GB/s":
				kernels = append(kernels, kernel{name, streamed[name], t.Rate * streamed[name], true})
			case elementBytes[name] > 0 && t.Unit == "GFLOP/s":
				n := math.Cbrt(t.Rate * t.Median * 1e9 / 2) // The product is 2n³ FLOP, on three matrices of n² elements.
				kernels = append(kernels, kernel{name, 2 * n / (3 * elementBytes[name]), t.Rate, false})
			}
		}
	}
	return kernels
}
