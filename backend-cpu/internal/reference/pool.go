package reference

import "github.com/ingot/ingot/tensor/driver"

func pooling(p *driver.Pool, out, in []*array) driver.Fault { panic("unwritten") }
