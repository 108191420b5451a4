package nvrtc

import (
	"slices"
	"strings"
	"testing"
)

func TestTheTargetSuitsBothCardAndDriver(t *testing.T) {
	v124 := &Library{Version: 12040, Architectures: []Architecture{50, 70, 80, 86, 89, 90}}
	v130 := &Library{Version: 13000, Architectures: []Architecture{75, 80, 90, 100, 120}}
	for _, c := range []struct {
		library *Library
		card    Architecture
		driver  Version
		want    string // The first option, or a phrase of the error.
	}{
		{v124, 86, 12000, "=sm_86"},
		{v124, 70, 13000, "=sm_70"},
		{v124, 120, 12080, "=compute_90"},
		{v124, 87, 12040, "=compute_86"},
		{v124, 87, 12020, "=sm_86"},
		{v124, 120, 12020, "cannot read its PTX"},
		{v130, 90, 12090, "too new"},
		{v130, 70, 13000, "dropped compute capability 7.0"},
	} {
		target, err := c.library.Target(c.card, c.driver)
		got := c.library.Options(target)[0]
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("NVRTC %v, card %v, driver %v: got %q, want %q", c.library.Version, c.card, c.driver, got, c.want)
		}
	}
}

func TestNVRTCsOwnCacheIsTurnedOffInTheReleasesThatHaveOne(t *testing.T) {
	for version, want := range map[Version]bool{12080: false, 12090: true, 13000: true} {
		if options := (&Library{Version: version}).Options(Target{80, true}); slices.Contains(options, "--no-cache") != want {
			t.Errorf("NVRTC %v gets %q", version, options)
		}
	}
}
