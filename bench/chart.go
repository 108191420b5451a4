package main

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// A bar is how many times as fast as a peer ingot was.
type bar struct {
	label         string
	speed, target float64
}

// bars returns one for each mean, and for each other row that has a target and was timed against a peer.
func bars(results []result) (list []bar) {
	for _, r := range results {
		inMean := slices.ContainsFunc(means, func(m mean) bool { return m.rows.MatchString(r.Row) })
		name, _, _ := strings.Cut(r.Row, "-vs-")
		switch {
		case strings.HasPrefix(r.Row, "mean/"):
			list = append(list, bar{r.Row + " (best peer)", r.Contenders[0].Median, r.AtLeast})
		case inMean || r.Ratio == nil || r.Unit == mebibytes.name || !slices.Contains([]string{torch, numpy, llamaCpp, onnxRuntime}, r.Ratio.Name):
		case r.Unit == gigabytes.name || strings.HasPrefix(r.Row, "conv/"): // Single operations would crowd out the rest.
		case r.AtLeast != 0:
			list = append(list, bar{name + " (" + r.Ratio.Name + ")", r.Ratio.Median, r.AtLeast})
		case r.AtMost != 0:
			list = append(list, bar{name + " (" + r.Ratio.Name + ")", 1 / r.Ratio.Median, 1 / r.AtMost})
		}
	}
	return list
}

// chart draws a report as SVG, on a logarithmic scale from half a peer's speed to eight times.
func (r *report) chart() []byte {
	const left, doubling, top, pitch = 370, 110, 58, 19
	x := func(speed float64) float64 { return left + doubling*min(max(math.Log2(2*speed), 0), 4) }
	list := bars(r.Results)
	bottom := top + pitch*len(list)
	var svg []byte
	line := func(format string, a ...any) { svg = fmt.Appendf(svg, format+"\n", a...) }
	line(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 %d" font-family="sans-serif" font-size="12" fill="#222">`, bottom+10)
	line(`<rect width="100%%" height="100%%" fill="white"/>`)
	line(`<text x="10" y="22" font-size="14">ingot's speed over its peer's: %s, %s, %d threads. A tick is the target, and orange misses it.</text>`,
		html.EscapeString(r.Processor), r.Vector, r.Threads)
	for speed := 0.5; speed <= 8; speed *= 2 {
		line(`<path d="M%.0f %dV%d" stroke="#ccc"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%g×</text>`, x(speed), top-6, bottom, top-10, speed)
	}
	for i, b := range list {
		y, colour := top+pitch*i, "#3572b0"
		if b.speed < b.target {
			colour = "#e08214"
		}
		line(`<text x="%d" y="%d" text-anchor="end">%s</text>`, left-10, y+11, html.EscapeString(b.label))
		line(`<path d="M%.1f %dH%.1f" stroke="%s" stroke-width="13"/>`, x(1), y+7, x(b.speed), colour)
		line(`<path d="M%.1f %dv17" stroke="black"/><text x="%.1f" y="%d">%.2f×</text>`, x(b.target), y-2, x(max(b.speed, b.target, 1))+6, y+11, b.speed)
	}
	line("</svg>")
	return svg
}
