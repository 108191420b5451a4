package driver

type Conv struct{}
type Pool struct{}

func (*Conv) Kind() string { return "Conv" }
func (*Pool) Kind() string { return "Pool" }
