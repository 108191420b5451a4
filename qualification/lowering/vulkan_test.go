//go:build vulkan || gpu

package lowering

import (
	"testing"

	"github.com/ingot/ingot/qualification/internal/testdevice"
)

func TestTeamsFoldAtEachVulkanSubgroupWidth(t *testing.T) {
	for _, test := range []string{
		"TestReduceFoldsAnyAxesOfAnyLayout", "TestLayerNormMatchesAtEveryLength",
		"TestMatmulMatchesAtEveryTileEdge", "TestAttentionTakesAnyHeadSize",
	} {
		t.Run(test, func(t *testing.T) { testdevice.AtEachVulkanWidth(t, test) })
	}
}
