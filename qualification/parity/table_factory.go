package parity

func factoryOps() []op { return nil }
