//go:build vulkan || gpu

package lowering

import _ "github.com/ingot/ingot/backend-vulkan"
