module github.com/ingot/ingot/backend-cuda

go 1.26.0

require (
	github.com/ingot/ingot/internal v0.0.0-00010101000000-000000000000
	github.com/ingot/ingot/kernel v0.0.0-00010101000000-000000000000
	github.com/ingot/ingot/tensor v0.0.0-00010101000000-000000000000
)

require (
	github.com/ebitengine/purego v0.11.3 // indirect
	github.com/ingot/ingot/internal/cudalike v0.0.0-00010101000000-000000000000
	github.com/ingot/ingot/profile v0.0.0-00010101000000-000000000000 // indirect
	golang.org/x/sys v0.50.0 // indirect
)

replace (
	github.com/ingot/ingot/internal => ../internal
	github.com/ingot/ingot/internal/cudalike => ../internal/cudalike
	github.com/ingot/ingot/kernel => ../kernel
	github.com/ingot/ingot/profile => ../profile
	github.com/ingot/ingot/tensor => ../tensor
)
