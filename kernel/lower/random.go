package lower

import "github.com/ingot/ingot/tensor/driver"

func (l *lowering) random(p *driver.Random, out, in []driver.Operand) {
	l.err = unsupported("unwritten")
}
