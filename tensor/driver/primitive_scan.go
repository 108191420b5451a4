package driver

type Scan struct{}

func (*Scan) Kind() string { return "Scan" }
