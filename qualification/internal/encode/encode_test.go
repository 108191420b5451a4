package encode

import (
	"testing"

	"github.com/ingot/ingot/qualification/internal/testdevice"
)

func TestDevicesEncodeAsTheReferenceDoes(t *testing.T) {
	for _, target := range testdevice.All() {
		t.Run(target.Name, func(t *testing.T) { testdevice.Pass(t, target.Open(t), Workload(), testdevice.Options(t, "bert/*")) })
	}
}
