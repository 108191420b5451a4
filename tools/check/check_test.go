package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

func write(t *testing.T, root string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		name = filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func wantText(t *testing.T, report string, present bool, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(report, text) != present {
			t.Errorf("contains %q is %v in:\n%s", text, !present, report)
		}
	}
}

// report runs the real go test on a module whose packages have these test functions.
func report(t *testing.T, strict bool, packages map[string]string) (text string, ok bool) {
	t.Helper()
	root := t.TempDir()
	write(t, root, map[string]string{"go.mod": "module m\ngo 1.26.0\n", "m.go": "package m\n"})
	for name, body := range packages {
		write(t, root, map[string]string{name + "/x_test.go": "package x\nimport \"testing\"\n" + body})
	}
	var out strings.Builder
	s := &suite{options: options{memory: 64, time: time.Hour}, ctx: t.Context(), ledger: &ledger{out: &out}}
	s.test(s.goTest("gpu").alone(root).with("-vet=off", "./..."))
	ok = s.close(strict)
	return out.String(), ok
}

func TestEveryKindOfFailureIsShownAndPassesAreQuiet(t *testing.T) {
	text, ok := report(t, false, map[string]string{
		"mixed": `func TestGood(t *testing.T) { t.Log("chatter") }
			func TestBad(t *testing.T) { t.Run("inner", func(t *testing.T) { t.Error("3 is not 4") }) }
			func TestAbsent(t *testing.T) { t.Log("chatter"); t.Skip("needs a moon") }`,
		"broken": `func TestX(t *testing.T) { undefinedName() }`,
		"crash":  `func TestCrash(t *testing.T) { go panic("in the background"); <-t.Context().Done() }`,
		"setup":  `func TestMain(*testing.M) { panic("before any test") }`,
	})
	if ok {
		t.Error("the run passed")
	}
	wantText(t, text, true, "m/mixed TestBad/inner", "3 is not 4", "undefined: undefinedName", "m/crash TestCrash", "in the background",
		"before any test", "Skipped: needs a moon\n    m/mixed TestAbsent", "\n1 passed, 4 failed, 1 skipped\n")
	wantText(t, text, false, "chatter")
}

func TestARunWithNoTestFails(t *testing.T) {
	if text, ok := report(t, false, nil); ok {
		t.Errorf("the run passed:\n%s", text)
	}
}

func TestStrictRunsForgiveOnlyMissingData(t *testing.T) {
	for _, c := range []struct {
		why        string
		strict, ok bool
		totals     string
	}{
		{"needs gcc", false, true, "0 failed, 1 skipped"},
		{"needs gcc", true, false, "1 failed, 0 skipped"},
		{"needs outside test data (INGOT_TESTDATA is unset)", true, true, "0 failed, 1 skipped"},
	} {
		var out strings.Builder
		l := &ledger{out: &out}
		l.skip("TestX", c.why)
		if ok := l.close(c.strict); ok != c.ok {
			t.Errorf("%q, strict %v: passed is %v", c.why, c.strict, ok)
		}
		wantText(t, out.String(), true, c.why, "TestX", c.totals)
	}
}

// TestMain lets the test binary stand in for a command that starts a child,
// which then holds 128 MiB for a minute.
func TestMain(m *testing.M) {
	switch os.Getenv("CHECK_ROLE") {
	case "parent":
		if _, err := program(os.Args[0]).setting("CHECK_ROLE=child").run(context.Background(), 1<<40, io.Discard); err != nil {
			os.Stdout.WriteString("outlived the child")
		}
	case "child":
		held := slices.Repeat([]byte{1}, 128<<20)
		time.Sleep(time.Minute)
		runtime.KeepAlive(held)
	default:
		m.Run()
	}
}

func TestTheMemoryBoundEndsOnlyTheLargestDescendant(t *testing.T) {
	if _, err := processes(); err != nil {
		t.Skipf("needs a list of processes: %v", err)
	}
	var out strings.Builder
	_, err := program(os.Args[0]).setting("CHECK_ROLE=parent").run(t.Context(), 96<<20, &out)
	if !errors.Is(err, errMemory) || out.String() != "outlived the child" {
		t.Errorf("got %v and the output %q", err, out.String())
	}
}

func TestTheTimeBoundEndsACommandAndSaysWhy(t *testing.T) {
	late := errors.New("late")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 300*time.Millisecond, late)
	defer cancel()
	if _, err := program(os.Args[0]).setting("CHECK_ROLE=parent").run(ctx, 1<<40, io.Discard); !errors.Is(err, late) {
		t.Errorf("got %v", err)
	}
}

func TestGeneratorsAreJudgedOnACopy(t *testing.T) {
	root := t.TempDir()
	write(t, root, map[string]string{"go.work": "go 1.26.0\n", "same": "1", "a/stale": "1", "gone": "1"})
	c, err := survey(root)
	if err != nil {
		t.Fatal(err)
	}
	changed, err := c.changedBy(func(copied string) error {
		write(t, copied, map[string]string{"same": "1", "a/stale": "2", "new": ""})
		return os.Remove(filepath.Join(copied, "gone"))
	})
	if want := []string{"a/stale", "gone", "new"}; err != nil || !slices.Equal(changed, want) {
		t.Errorf("got %v, %v; want %v", changed, err, want)
	}
	if text, _ := os.ReadFile(filepath.Join(root, "a/stale")); string(text) != "1" {
		t.Errorf("the checkout was changed to %q", text)
	}
}

func TestWrongCallsAreRefused(t *testing.T) {
	for _, args := range [][]string{{"test"}, {"--al"}, {"vet", "--memory", "0"}, {"--time", "-1s"}} {
		if _, err := parse(args); err == nil {
			t.Errorf("%q was accepted", args)
		}
	}
	if o, err := parse([]string{"vet", "--full", "./ops"}); err != nil || !o.all || len(o.tiers) != 1 || len(o.packages) != 1 {
		t.Errorf("got %+v, %v", o, err)
	}
}
