package reference

import "github.com/ingot/ingot/tensor/driver"

func conv(p *driver.Conv, out, in []*array) driver.Fault { panic("unwritten") }
