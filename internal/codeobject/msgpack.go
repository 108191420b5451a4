package codeobject

// A decoder reads the part of MessagePack that LLVM writes: maps with string
// keys, arrays, strings, booleans and integers that are not negative.
type decoder struct {
	data []byte
	bad  bool
}

// deepest bounds nesting. An argument of a kernel is at depth 4.
const deepest = 16

// value returns a map[string]any, []any, string, bool, int or nil.
func (d *decoder) value(depth int) any {
	tag := d.uint(1)
	switch {
	case d.bad || depth > deepest:
	case tag < 0x80:
		return tag
	case tag < 0x90:
		return d.record(tag&0x0f, depth)
	case tag < 0xa0:
		return d.list(tag&0x0f, depth)
	case tag < 0xc0:
		return string(d.take(tag & 0x1f))
	case tag == 0xc0:
		return nil
	case tag == 0xc2 || tag == 0xc3:
		return tag == 0xc3
	case 0xcc <= tag && tag <= 0xcf:
		return d.uint(1 << (tag - 0xcc))
	case 0xd9 <= tag && tag <= 0xdb:
		return string(d.take(d.uint(1 << (tag - 0xd9))))
	case tag == 0xdc || tag == 0xdd:
		return d.list(d.uint(2<<(tag-0xdc)), depth)
	case tag == 0xde || tag == 0xdf:
		return d.record(d.uint(2<<(tag-0xde)), depth)
	}
	d.bad = true
	return nil
}

func (d *decoder) take(n int) (taken []byte) {
	if n < 0 || n > len(d.data) {
		d.bad = true
		return nil
	}
	taken, d.data = d.data[:n], d.data[n:]
	return taken
}

func (d *decoder) uint(size int) (n int) {
	for _, b := range d.take(size) {
		n = n<<8 | int(b)
	}
	return n
}

func (d *decoder) list(n, depth int) (items []any) {
	for ; n > 0 && !d.bad; n-- {
		items = append(items, d.value(depth+1))
	}
	return items
}

func (d *decoder) record(n, depth int) map[string]any {
	fields := map[string]any{}
	for ; n > 0 && !d.bad; n-- {
		key, _ := d.value(depth + 1).(string)
		fields[key] = d.value(depth + 1)
	}
	return fields
}
