package contract

func knownRow() []known { return nil }
