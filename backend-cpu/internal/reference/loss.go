package reference

import "github.com/ingot/ingot/tensor/driver"

func crossEntropy(p *driver.CrossEntropy, out, in []*array) driver.Fault { panic("unwritten") }
