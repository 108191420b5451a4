package lower

import "github.com/ingot/ingot/tensor/driver"

func (l *lowering) conv(p *driver.Conv, out, in []driver.Operand) { l.err = unsupported("unwritten") }
