package reference

import "github.com/ingot/ingot/tensor/driver"

func sortLines(p *driver.Sort, out, in []*array) driver.Fault { panic("unwritten") }
