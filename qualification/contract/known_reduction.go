package contract

func knownReduction() []known { return nil }
