package lower

import "github.com/ingot/ingot/tensor/driver"

func (l *lowering) pooling(p *driver.Pool, out, in []driver.Operand) {
	l.err = unsupported("unwritten")
}
