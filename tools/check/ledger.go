package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
)

// dataVariable locates the outside test data. That is the one thing which
// --all cannot install, so a skip for want of it is listed but forgiven.
const dataVariable = "INGOT_TESTDATA"

// A ledger counts results, and prints each failure in full as it happens.
type ledger struct {
	out    io.Writer
	passed int
	failed []string
	causes map[string]string // The start of each failure's output, which the closing list repeats.
	skips  []skip

	// Of the tier that is running:
	tier        string
	peak        int64 // bytes
	slowest     string
	slowestTime time.Duration
}

type skip struct{ what, why string }

func (l *ledger) label(what string) string {
	if l.tier == "" || what == "" {
		return l.tier + what
	}
	return l.tier + ": " + what
}

func (l *ledger) fail(what, output string) {
	l.failed = append(l.failed, l.label(what))
	if l.causes == nil {
		l.causes = map[string]string{}
	}
	l.causes[l.label(what)] = opening(output)
	fmt.Fprintf(l.out, "\n=== FAIL %s\n%s\n", l.label(what), strings.TrimRight(output, "\n"))
}

// opening returns the first lines of a failure's output, indented and cut short. A crash
// names its cause there, and a log that is read from its end has only the registers.
func opening(output string) (text string) {
	const lines, width = 4, 240
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); line != "" && strings.Count(text, "\n") < lines {
			text += fmt.Sprintf("\n        %.*s", width, line)
		}
	}
	return text
}

func (l *ledger) skip(what, why string) { l.skips = append(l.skips, skip{l.label(what), why}) }

// section runs a tier and prints one line about it.
func (l *ledger) section(tier string, run func()) {
	l.tier, l.peak, l.slowestTime = tier, 0, 0
	start, before := time.Now(), *l
	run()
	passed, failed, skipped := l.passed-before.passed, len(l.failed)-len(before.failed), len(l.skips)-len(before.skips)
	verdict := "ok"
	if failed > 0 {
		verdict = "FAIL"
	} else if passed == 0 {
		verdict = "skip"
	}
	line := fmt.Sprintf("%-4s  %-11s %6v %5.1f GiB %6d ok", verdict, tier, time.Since(start).Round(time.Second), float64(l.peak)/gib, passed)
	if failed > 0 {
		line += fmt.Sprintf(", %d failed", failed)
	}
	if skipped > 0 {
		line += fmt.Sprintf(", %d skipped", skipped)
	}
	if l.slowestTime >= 10*time.Second {
		line += fmt.Sprintf("; slowest is %s, %v", l.slowest, l.slowestTime.Round(time.Second))
	}
	fmt.Fprintln(l.out, line)
}

// close lists the skips and failures, prints the totals, and reports whether
// the run passed. Under strict, a skip is a failure.
func (l *ledger) close(strict bool) (ok bool) {
	byReason := map[string][]string{}
	for _, s := range l.skips {
		byReason[s.why] = append(byReason[s.why], s.what)
	}
	failed, skipped := len(l.failed), 0
	for _, why := range slices.Sorted(maps.Keys(byReason)) {
		what := byReason[why]
		if strict && !strings.Contains(why, dataVariable) {
			failed += len(what)
			l.list("Skipped, which --all does not allow: "+why, what)
		} else {
			skipped += len(what)
			l.list("Skipped: "+why, what)
		}
	}
	if skipped > 0 && strict {
		fmt.Fprintf(l.out, "\nThose that need outside test data were left out: it is not in ../shared/data. Set %s to its folder to run them.\n", dataVariable)
	} else if skipped > 0 {
		fmt.Fprintln(l.out, "\nscripts/test --all installs the outside tools and downloads the models.")
	}
	if l.failed != nil {
		var entries []string
		for _, name := range l.failed {
			entries = append(entries, name+l.causes[name])
		}
		l.list("Failed:", entries)
	}
	fmt.Fprintf(l.out, "\n%d passed, %d failed, %d skipped\n", l.passed, failed, skipped)
	return failed == 0
}

func (l *ledger) list(heading string, names []string) {
	fmt.Fprintf(l.out, "\n%s\n    %s\n", heading, strings.Join(names, "\n    "))
}
