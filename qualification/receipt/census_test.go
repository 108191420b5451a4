package receipt

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
)

// Anyone can give such a file its right digest, after which each 0 would be decoded as a struct.
func TestAFileOfCountlessValuesIsRefusedBeforeTheyAreDecoded(t *testing.T) {
	zeros := func(n int) string { return "[" + strings.Repeat("0,", n) + "0]" }
	var keys strings.Builder
	for i := range maxOthers + 1 {
		fmt.Fprintf(&keys, `,"%x":0`, i)
	}
	cases := map[string]string{
		`"Workloads":` + zeros(maxWorkloads):                           "4096 workloads",
		`"workloads":[{"Results":` + zeros(maxOthers) + `}]`:           "values outside its cases", // Decoding ignores capitals.
		`"a":` + strings.Repeat("[", 33) + strings.Repeat("]", 33):     "32 levels",
		`"workloads":[{"results":[{"case":""` + keys.String() + `}]}]`: "keys in one object",
	}
	if !testing.Short() {
		half := `{"results":` + zeros(maxCases/2) + `}`
		cases[`"workloads":[`+half+`,`+half+`]`] = "1048576 cases"
	}
	for members, want := range cases {
		text := `{"format":"` + formatName + `","version":1,` + members + `}`
		if _, err := Read(strings.NewReader(text)); !errors.Is(err, ErrNotReceipt) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", members, err, want)
		}
	}
}

func TestRefusingAFileTakesAFewTimesItsSize(t *testing.T) {
	text := `{"format":"` + formatName + `","version":1,"a":[` + strings.Repeat("1,", 4<<20) + `1]}`
	var err error
	taken := testenv.Allocated(func() { _, err = Read(strings.NewReader(text)) })
	if !errors.Is(err, ErrNotReceipt) || taken > 12*len(text)+64<<20 {
		t.Errorf("%d bytes took %d, and gave %v", len(text), taken, err)
	}
}
