//go:build rocm || gpu

package ops

import _ "github.com/ingot/ingot/backend-rocm" // Registers the backend; its driver is loaded on first use.
