package driver

type Random struct{}

func (*Random) Kind() string { return "Random" }
