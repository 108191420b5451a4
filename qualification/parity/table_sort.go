package parity

func sortOps() []op { return nil }
