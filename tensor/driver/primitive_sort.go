package driver

type Sort struct{}

func (*Sort) Kind() string { return "Sort" }
