package parity

func scanOps() []op { return nil }
