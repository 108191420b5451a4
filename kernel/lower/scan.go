package lower

import "github.com/ingot/ingot/tensor/driver"

func (l *lowering) scan(p *driver.Scan, out, in []driver.Operand) { l.err = unsupported("unwritten") }
