package parity

func convolutionOps() []op { return nil }
