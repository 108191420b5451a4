package elementwise

import (
	"testing"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/tensor/driver"
)

func TestFormulasWithEverNewConstantsDoNotPileUp(t *testing.T) {
	x := driver.Input(0, driver.I32)
	for c := range maxPlans + 10 {
		program, err := driver.Compile(x.Add(x.Const(c)))
		if err != nil {
			t.Fatal(err)
		}
		if p := planFor(program, isa.Portable); p.program != program {
			t.Fatalf("the plan for\n%v\nis that of\n%v", program, p.program)
		}
	}
	kept := 0
	for range plans.Range {
		kept++
	}
	if kept > maxPlans {
		t.Errorf("%d plans are kept, want at most %d", kept, maxPlans)
	}
}
