package isa

import (
	"strings"
	"testing"
)

func TestTheVariableChoosesOnlyALevelThatCanRun(t *testing.T) {
	levels := []Level{Portable, AVX2}
	for name, want := range map[string]Level{"": AVX2, "portable": Portable, "AVX2": AVX2} {
		if got, err := choose(name, levels); got != want || err != nil {
			t.Errorf("%q chose %v, %v; want %v", name, got, err, want)
		}
	}
	for _, name := range []string{"avx512", "fast"} {
		got, err := choose(name, levels)
		if got != AVX2 || err == nil || !strings.Contains(err.Error(), Variable) || !strings.Contains(err.Error(), name) {
			t.Errorf("%q chose %v, %v; want avx2 and an error that names the setting", name, got, err)
		}
	}
}

func TestForceLastsUntilRestored(t *testing.T) {
	before := Active()
	for _, l := range Supported() {
		restore := Force(l)
		during := Active()
		if restore(); during != l || Active() != before {
			t.Errorf("forcing %v gave %v and then %v, from %v", l, during, Active(), before)
		}
	}
}

func TestCacheSizesArePlausible(t *testing.T) {
	if c := Caches(); c.L1 < 8<<10 || c.L1 > 1<<20 || c.L2 <= c.L1 || c.L2 > 64<<20 || c.L3 <= c.L1 {
		t.Errorf("%+v", c)
	}
}
