module github.com/ingot/ingot/tensor

go 1.26.0

require github.com/ingot/ingot/internal v0.0.0-00010101000000-000000000000

require (
	github.com/ingot/ingot/profile v0.0.0-00010101000000-000000000000
	golang.org/x/sys v0.50.0 // indirect
)

replace (
	github.com/ingot/ingot/internal => ../internal
	github.com/ingot/ingot/profile => ../profile
)
