package parity

func randomOps() []op { return nil }
