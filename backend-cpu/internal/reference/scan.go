package reference

import "github.com/ingot/ingot/tensor/driver"

func scan(p *driver.Scan, out, in []*array) driver.Fault { panic("unwritten") }
