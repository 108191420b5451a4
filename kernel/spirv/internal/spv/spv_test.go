package spv

import (
	"testing"

	"github.com/ingot/ingot/internal/abitest"
)

func TestNumbersMatchTheKhronosHeaders(t *testing.T) {
	abitest.Check(t, abitest.Binding{Files: []string{"spv.go"}, Headers: []string{"spirv/unified1/spirv.h"}, ConstPrefix: "Spv"})
	abitest.Check(t, abitest.Binding{Files: []string{"glsl.go"}, Headers: []string{"spirv/unified1/GLSL.std.450.h"}})
}
