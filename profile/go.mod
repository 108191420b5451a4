module github.com/ingot/ingot/profile

go 1.26.0
