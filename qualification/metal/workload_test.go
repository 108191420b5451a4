package metal

import (
	"testing"

	"github.com/ingot/ingot/kernel/irtest"
)

func TestEveryOperationOfTheIRKeepsItsMeaning(t *testing.T) {
	eachMac(t, func(t *testing.T, r rig) { irtest.Check(t, r.bare(t, 0)) })
}
