package lower

import "github.com/ingot/ingot/tensor/driver"

func (l *lowering) sortLines(p *driver.Sort, out, in []driver.Operand) {
	l.err = unsupported("unwritten")
}
