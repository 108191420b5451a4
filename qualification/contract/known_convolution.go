package contract

func knownConvolution() []known { return nil }
