package contract

func knownIndex() []known { return nil }
