package contract

func knownRandom() []known { return nil }
