//go:build vulkan || gpu

package ops

import _ "github.com/ingot/ingot/backend-vulkan" // Registers the backend; its driver is loaded on first use.
