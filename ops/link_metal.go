//go:build metal || gpu

package ops

import _ "github.com/ingot/ingot/backend-metal" // Registers the backend; its driver is loaded on first use.
