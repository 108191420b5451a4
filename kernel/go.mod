module github.com/ingot/ingot/kernel

go 1.26.0

require (
	github.com/ingot/ingot/internal v0.0.0-00010101000000-000000000000
	github.com/ingot/ingot/tensor v0.0.0-00010101000000-000000000000
	golang.org/x/sync v0.25.0
)

require (
	github.com/ingot/ingot/profile v0.0.0-00010101000000-000000000000 // indirect
	golang.org/x/sys v0.50.0 // indirect
)

replace (
	github.com/ingot/ingot/internal => ../internal
	github.com/ingot/ingot/profile => ../profile
	github.com/ingot/ingot/tensor => ../tensor
)
