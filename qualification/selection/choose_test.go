package selection

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

func choose(t *testing.T, o Options) *Report {
	t.Helper()
	if o.CacheDir == "" {
		o.CacheDir = "off"
	}
	device, r, err := Choose(t.Context(), o)
	if r == nil || errors.Is(err, ErrNoDevice) != (len(r.Ranked) == 0) || err == nil && device != r.Ranked[0] {
		t.Fatalf("chose %v (%v) from\n%v", device, err, r)
	}
	return r
}

// expect checks the problem of a device or a backend.
func expect(t *testing.T, r *Report, name string, cause Cause, phrase string) {
	t.Helper()
	problems := map[string]Problem{}
	for _, c := range r.Candidates {
		problems[c.Device.String()] = c.Problem
	}
	for _, b := range r.Backends {
		problems[b.Backend] = b.Problem
	}
	if p, found := problems[name]; !found || p.Cause != cause || !strings.Contains(p.Reason+p.Log, phrase) {
		t.Errorf("%s has %+v, want %q and %q, in\n%v", name, p, cause, phrase, r)
	}
}

func TestALibraryThatDiesOrHangsOnLoadIsPassedOver(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the planted libraries are Linux's")
	}
	compiler := testenv.Program(t, "gcc")
	for body, want := range map[string]struct {
		cause  Cause
		phrase string
		limit  time.Duration
	}{
		"*(volatile int*)0 = 1":                   {Crash, "SIGSEGV", 0},
		`fputs("no firmware\n", stderr); abort()`: {Crash, "no firmware", 0},
		"exit(0)":          {Crash, "exit status 0", 0},
		"for (;;) pause()": {Hang, "INGOT_DISABLE=cuda", 300 * time.Millisecond},
	} {
		library := filepath.Join(t.TempDir(), "libcuda.so")
		build := exec.Command(compiler, "-shared", "-fPIC", "-o", library, "-xc", "-")
		build.Stdin = strings.NewReader("#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n" +
			"__attribute__((constructor)) static void load(void) { " + body + "; }\n")
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		plant(t, map[string]string{"cuda": "real"})
		t.Setenv("INGOT_CUDA_LIBRARY", library)
		r := choose(t, Options{ListTimeout: want.limit})
		expect(t, r, "cuda", want.cause, want.phrase)
		expect(t, r, "cpu", "", "")

		plant(t, nil) // Now it is safe even here.
		if _, err := tensor.CUDA(0).Info(); !errors.Is(err, tensor.ErrFeatureDisabled) || !strings.Contains(err.Error(), "INGOT_DISABLE") {
			t.Errorf("opening a disabled backend: %v", err)
		}
	}
}

func TestEachRejectionIsExplained(t *testing.T) {
	for _, c := range []struct {
		traits string
		o      Options
		cause  Cause
		phrase string
	}{
		{"emulated", Options{}, NotHardware, "emulated"},
		{"crashes", Options{MinMemory: 2<<30 + 1}, Unfit, "has 2048 MiB of memory, and 2049"},
		{"crashes", Options{Require: []driver.Feature{driver.FeatureF64, driver.FeatureMatrix}}, Unfit, "[matrix]"},
		{"crashes", Options{}, Crash, "panic: planted"},
		{"hangs", Options{ProbeTimeout: 300 * time.Millisecond}, Hang, "300ms"},
		{"busy", Options{}, Unavailable, "the card is busy"},
		{"wrong", Options{}, Wrong, "element 702 of Matmul"},
	} {
		plant(t, map[string]string{"alpha": c.traits, "beta": "crashes-on-load"})
		r := choose(t, c.o)
		expect(t, r, "alpha:0", c.cause, c.phrase)
		expect(t, r, "beta", Crash, "panic: planted")
		if !r.Isolated || r.Candidates[0].Speed != (Speed{}) {
			t.Errorf("it is not isolated, or the CPU was timed against nothing:\n%v", r)
		}
	}
}

func TestACardIsMergedRankedAndRemembered(t *testing.T) {
	plant(t, map[string]string{"alpha": "sound", "beta": "sound"})
	o := Options{CacheDir: t.TempDir()}
	first := choose(t, o)
	// The interpreter is thousands of times slower than the CPU.
	if len(first.Ranked) != 2 || first.Ranked[0] != tensor.CPU || !strings.Contains(first.String(), "same card as "+first.Ranked[1].String()) {
		t.Fatal(first)
	}
	expect(t, first, first.Ranked[1].String(), Slower, "no faster than cpu")

	plant(t, map[string]string{"alpha": "crashes", "beta": "crashes"}) // Neither is opened again.
	second := choose(t, o)
	for i, c := range second.Candidates {
		if !c.Cached || c.Speed != first.Candidates[i].Speed {
			t.Errorf("%v was not remembered:\n%v", c.Device, second)
		}
	}
	o.RequireGPU = true
	if r := choose(t, o); !slices.Equal(r.Ranked, first.Ranked[1:]) {
		t.Error(r)
	}
	plant(t, map[string]string{"alpha": "crashes new-driver", "beta": "crashes"})
	expect(t, choose(t, o), "beta:0", "", "") // The card is had through the driver that works.
}

func TestAVerdictIsForgottenWhenItMayNoLongerHold(t *testing.T) {
	rewrite := func(change func(text string) string) func(*testing.T, string, *Options) {
		return func(t *testing.T, path string, _ *Options) {
			text, _ := os.ReadFile(path)
			os.WriteFile(path, []byte(change(string(text))), 0o666)
		}
	}
	becomes := func(trait string) func(*testing.T, string, *Options) {
		return func(t *testing.T, _ string, _ *Options) { plant(t, map[string]string{"alpha": "busy " + trait}) }
	}
	for what, change := range map[string]func(t *testing.T, path string, o *Options){
		"new card":   becomes("new-card"),
		"new driver": becomes("new-driver"),
		"switch":     func(t *testing.T, _ string, _ *Options) { t.Setenv("INGOT_MASK", "blas") },
		"refresh":    func(_ *testing.T, _ string, o *Options) { o.Refresh = true },
		"old": func(_ *testing.T, path string, _ *Options) {
			os.Chtimes(path, time.Time{}, time.Now().Add(-2*shelfLife))
		},
		"truncated": rewrite(func(text string) string { return text[:len(text)/2] }),
		"altered":   rewrite(func(text string) string { return strings.Replace(text, ":7", ":8", 1) }),
	} {
		t.Run(what, func(t *testing.T) {
			plant(t, map[string]string{"alpha": "busy"})
			o := Options{CacheDir: t.TempDir(), RequireGPU: true}
			found, _ := tensor.DevicesOf("alpha")
			if err := newCache(o.CacheDir).store(found[0], verdict{Speed: Speed{7, 7}}); err != nil {
				t.Fatal(err)
			}
			expect(t, choose(t, o), "alpha:0", "", "")
			paths, _ := filepath.Glob(filepath.Join(o.CacheDir, "selection", "*"))
			change(t, paths[0], &o)
			expect(t, choose(t, o), "alpha:0", Unavailable, "busy")
		})
	}
}

func TestACacheThatCannotBeWrittenCostsOnlyTime(t *testing.T) {
	plant(t, map[string]string{"alpha": "wrong"})
	file := filepath.Join(t.TempDir(), "file") // Unlike permissions, this stops root too.
	os.WriteFile(file, nil, 0o444)
	r := choose(t, Options{CacheDir: file})
	if expect(t, r, "alpha:0", Wrong, ""); r.CacheError == "" || r.Ranked[0] != tensor.CPU {
		t.Error(r)
	}
}

func TestOnlyOneCardsViewsAreMerged(t *testing.T) {
	uuid := func(b byte) [16]byte { return [16]byte{b} }
	for _, c := range []struct {
		what   string
		second tensor.Device
		a, b   driver.Card
		same   bool
	}{
		{"one address", tensor.Vulkan(0), driver.Card{PCI: "a", UUID: uuid(1)}, driver.Card{PCI: "a", UUID: uuid(2)}, true},
		{"one UUID", tensor.Vulkan(0), driver.Card{PCI: "a", UUID: uuid(1)}, driver.Card{UUID: uuid(1)}, true},
		{"one LUID", tensor.Vulkan(0), driver.Card{LUID: [8]byte{1}}, driver.Card{LUID: [8]byte{1}, UUID: uuid(1)}, true},
		{"two drivers of one backend", tensor.CUDA(1), driver.Card{PCI: "a", UUID: uuid(1)}, driver.Card{PCI: "a", UUID: uuid(1)}, true},
		{"twins", tensor.Vulkan(0), driver.Card{PCI: "a", UUID: uuid(1)}, driver.Card{PCI: "b", UUID: uuid(1)}, false},
		{"twins with no address", tensor.CUDA(1), driver.Card{UUID: uuid(1)}, driver.Card{UUID: uuid(1)}, false},
		{"partitions", tensor.CUDA(1), driver.Card{PCI: "a", UUID: uuid(1)}, driver.Card{PCI: "a", UUID: uuid(2)}, false},
		{"unknown", tensor.Vulkan(0), driver.Card{}, driver.Card{}, false},
	} {
		r := Report{Candidates: []Candidate{
			{Speed: Speed{100, 10}},
			{DeviceInfo: tensor.DeviceInfo{Device: tensor.CUDA(0), Info: driver.Info{Card: c.a}}, Speed: Speed{80, 20}},
			{DeviceInfo: tensor.DeviceInfo{Device: c.second, Info: driver.Info{Card: c.b}}, Speed: Speed{900, 9}},
		}}
		want := []tensor.Device{c.second, tensor.CUDA(0), tensor.CPU}
		if c.same {
			want = slices.Delete(want, 1, 2)
		}
		if r.rank(); !slices.Equal(r.Ranked, want) {
			t.Errorf("%s: ranked %v, want %v", c.what, r.Ranked, want)
		}
	}
}

func TestLatencyIsNotTakenForSlowness(t *testing.T) {
	for _, latency := range []time.Duration{0, 10 * time.Microsecond, 16 * time.Millisecond} {
		before, work := time.Duration(0), time.Microsecond
		for !longEnough(before, latency+work) {
			before, work = latency+work, 4*work
		}
		if work < 2*latency || work < time.Millisecond || work > time.Second {
			t.Errorf("with a latency of %v, the timing ended at %v of work", latency, work)
		}
	}
}

func TestSwitchesSetInGoReachChildrenAndAddToTheEnvironments(t *testing.T) {
	plant(t, map[string]string{"alpha": "emulated", "beta": "crashes-on-load"})
	t.Setenv("INGOT_MASK", " I64, ")
	if err := tensor.SetSwitches(tensor.Switches{Disable: []string{"beta"}, Mask: []driver.Feature{driver.FeatureF64}}); err != nil {
		t.Fatal(err)
	}
	defer tensor.SetSwitches(tensor.Switches{})
	r := choose(t, Options{})
	expect(t, r, "beta", Disabled, "switched off")
	alpha := r.Candidates[1]
	if caps := alpha.Capabilities; caps.F64 || caps.I64 || !caps.Storage8 {
		t.Errorf("the child found %+v", caps)
	}
	defer alpha.Device.Close()
	alpha.Device.Info()
	if err := tensor.SetSwitches(tensor.Switches{}); !errors.Is(err, tensor.ErrDevice) {
		t.Errorf("with a device open: %v", err)
	}
}

func TestBadOptionsAndMisspeltSwitchesAreRefused(t *testing.T) {
	plant(t, nil)
	for _, o := range []Options{{MinMemory: -1}, {ListTimeout: -1}, {Require: []driver.Feature{"f65"}}, {Require: []driver.Feature{driver.FeatureBLAS}}, {Require: []driver.Feature{driver.FeatureReplay}}} {
		if _, _, err := Choose(t.Context(), o); !errors.Is(err, tensor.ErrValue) {
			t.Errorf("%+v: %v", o, err)
		}
	}
	if err := tensor.SetSwitches(tensor.Switches{Disable: []string{"cpu"}}); !errors.Is(err, tensor.ErrValue) {
		t.Errorf("disabling the CPU: %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := Choose(ended, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("after the context ended: %v", err)
	}
	for variable, value := range map[string]string{"INGOT_DISABLE": "vulcan", "INGOT_MASK": "fp64", "INGOT_SYNC": "always"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, value)
			_, _, choosing := Choose(t.Context(), Options{})
			_, opening := tensor.CUDA(0).Info()
			for _, err := range []error{choosing, opening} {
				if text := fmt.Sprint(err); !errors.Is(err, tensor.ErrValue) || !strings.Contains(text, variable) || !strings.Contains(text, value) {
					t.Error(err)
				}
			}
		})
	}
}

func TestWithoutMainTheReportSaysThatItIsNotIsolated(t *testing.T) {
	if os.Getenv(withoutMain) == "" {
		again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
		again.Env = append(os.Environ(), withoutMain+"=1")
		if output, err := again.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS") {
			t.Errorf("%v: %s", err, output)
		}
		return
	}
	plant(t, map[string]string{"alpha": "wrong"})
	r := choose(t, Options{})
	if expect(t, r, "alpha:0", Wrong, ""); r.Isolated || !strings.Contains(r.String(), "not isolated") {
		t.Error(r)
	}
}
