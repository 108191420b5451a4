package contract

func knownElementwise() []known { return nil }
