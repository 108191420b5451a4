package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"
)

const modulePrefix = "github.com/ingot/ingot/"

// An event is one line of go test -json; see go doc test2json.
type event struct {
	Action, Package, Test, Output string
	ImportPath, FailedBuild       string
	Elapsed                       float64
}

// A testLog is an io.Writer that enters the output of go test -json in a ledger.
type testLog struct {
	ledger  *ledger
	partial []byte
	stray   strings.Builder // what was not an event: the go command's own complaints
	builds  map[string]string
	open    []*testRun      // started and not ended, in order
	blamed  map[string]bool // packages with a failed test
}

// A testRun is a test, or with no test name its package.
type testRun struct {
	pkg, test string
	output    []string
}

func (r *testRun) name() string {
	return strings.TrimSpace(strings.TrimPrefix(r.pkg, modulePrefix) + " " + r.test)
}

func newTestLog(l *ledger) *testLog {
	return &testLog{ledger: l, builds: map[string]string{}, blamed: map[string]bool{}}
}

func (g *testLog) Write(p []byte) (int, error) {
	g.partial = append(g.partial, p...)
	for {
		line, rest, whole := bytes.Cut(g.partial, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		g.partial = rest
		var e event
		if json.Unmarshal(line, &e) == nil && e.Action != "" {
			g.enter(e)
		} else {
			g.stray.WriteString(string(line) + "\n")
		}
	}
}

func (g *testLog) enter(e event) {
	if e.ImportPath != "" {
		g.builds[e.ImportPath] += e.Output
		return
	}
	i := slices.IndexFunc(g.open, func(r *testRun) bool { return r.pkg == e.Package && r.test == e.Test })
	if i < 0 {
		if e.Test != "" && e.Action != "run" { // late output, from a test that has ended
			e.Action, e.Test = "output", ""
			g.enter(e)
			return
		}
		i, g.open = len(g.open), append(g.open, &testRun{pkg: e.Package, test: e.Test})
	}
	r := g.open[i]
	switch e.Action {
	case "output":
		if !framing.MatchString(e.Output) {
			r.output = append(r.output, e.Output)
		}
	case "pass", "fail", "skip":
		g.open = slices.Delete(g.open, i, i+1)
		if e.Test == "" {
			g.endPackage(r, e)
		} else {
			g.endTest(r, e.Action)
		}
	}
}

var (
	framing  = regexp.MustCompile(`^\s*(=== (RUN|PAUSE|CONT|NAME) |--- (PASS|FAIL|SKIP): |(FAIL|PASS)\n)`)
	position = regexp.MustCompile(`(?m)^\s*\S+\.go:\d+: ?`)
)

func (g *testLog) endTest(r *testRun, action string) {
	output := strings.Join(r.output, "")
	switch action {
	case "pass":
		g.ledger.passed++
	case "skip": // the reason is the last thing that it logged
		messages := position.Split(output, -1)
		g.ledger.skip(r.name(), cmp.Or(strings.Join(strings.Fields(messages[len(messages)-1]), " "), "no reason given"))
	default:
		subtests := g.ledger.label(r.name()) + "/"
		if output != "" || !slices.ContainsFunc(g.ledger.failed, func(name string) bool { return strings.HasPrefix(name, subtests) }) {
			g.ledger.fail(r.name(), output)
		}
		g.blamed[r.pkg] = true
	}
}

func (g *testLog) endPackage(r *testRun, e event) {
	if took := time.Duration(e.Elapsed * float64(time.Second)); took > g.ledger.slowestTime {
		g.ledger.slowest, g.ledger.slowestTime = r.name(), took
	}
	g.abandon(func(t *testRun) bool { return t.pkg == r.pkg })
	// The last line of a package's own output only repeats its verdict.
	if e.Action == "fail" && (!g.blamed[r.pkg] || len(r.output) > 1) {
		g.ledger.fail(r.name(), g.builds[e.FailedBuild]+strings.Join(r.output, ""))
		delete(g.builds, e.FailedBuild) // shown once, however many packages it stops
	}
}

// abandon fails the chosen tests that never ended, as after a crash or a timeout.
func (g *testLog) abandon(chosen func(*testRun) bool) {
	g.open = slices.DeleteFunc(g.open, func(r *testRun) bool {
		if !chosen(r) {
			return false
		}
		g.ledger.fail(r.name(), strings.Join(r.output, "")+"(did not finish)")
		g.blamed[r.pkg] = true
		return true
	})
}
