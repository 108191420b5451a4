module github.com/ingot/ingot/internal

go 1.26.0
