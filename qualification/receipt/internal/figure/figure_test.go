package figure

import "testing"

func TestThousandsStandApart(t *testing.T) {
	for x, want := range map[float64]string{0: "0", 36.9: "36.9", 999: "999", 1000.5: "1,000.5", 1.15e6: "1,150,000", 1e30: "1e+30", Round(138781): "139,000"} {
		if got := Of(x); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
