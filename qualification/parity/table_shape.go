package parity

func shapeOps() []op { return nil }
