package reference

import "github.com/ingot/ingot/tensor/driver"

func random(p *driver.Random, out, in []*array) driver.Fault { panic("unwritten") }
