package lower

import "github.com/ingot/ingot/tensor/driver"

func (l *lowering) crossEntropy(p *driver.CrossEntropy, out, in []driver.Operand) {
	l.err = unsupported("unwritten")
}
