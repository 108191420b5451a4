package vulkan

import (
	"testing"

	"github.com/ingot/ingot/kernel/irtest"
)

func TestEveryOperationAgreesWithTheInterpreter(t *testing.T) {
	d := openDevice(t, validated(t))
	t.Logf("%+v", d.info)
	irtest.Check(t, d)
}

// Mobile and older GPUs lack 64-bit integers, and so compute addresses in two words.
func TestEveryOperationAgreesWithoutSixtyFourBitIntegers(t *testing.T) {
	in := validated(t)
	in.adapters[0].features.ShaderInt64 = 0
	irtest.Check(t, openDevice(t, in))
}
