//go:build cuda || gpu

package ops

import _ "github.com/ingot/ingot/backend-cuda" // Registers the backend; its driver is loaded on first use.
