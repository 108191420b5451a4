module github.com/ingot/ingot/profile

go 1.26.0

require github.com/ingot/ingot/internal v0.0.0-00010101000000-000000000000

replace github.com/ingot/ingot/internal => ../internal
