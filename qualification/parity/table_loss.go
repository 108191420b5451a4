package parity

func lossOps() []op { return nil }
