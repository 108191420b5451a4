module github.com/ingot/ingot/models

go 1.26.0

require (
	github.com/dlclark/regexp2/v2 v2.13.3
	github.com/gofrs/flock v0.13.2
	github.com/ingot/ingot/internal v0.0.0-00010101000000-000000000000
	golang.org/x/text v0.44.0
)

require golang.org/x/sys v0.50.0 // indirect

replace github.com/ingot/ingot/internal => ../internal
