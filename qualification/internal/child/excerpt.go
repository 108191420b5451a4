package child

import "bytes"

// An excerpt keeps the start of a log, where a crash names its cause, and its end.
type excerpt struct {
	head, tail []byte
	cut        bool
}

func (e *excerpt) add(text []byte) {
	const head, tail = 4 << 10, 2 << 10
	n := min(len(text), head-len(e.head))
	e.head, e.tail = append(e.head, text[:n]...), append(e.tail, text[n:]...)
	if len(e.tail) > tail {
		e.tail, e.cut = e.tail[len(e.tail)-tail:], true
	}
}

func (e *excerpt) String() string {
	if !e.cut {
		return string(bytes.TrimSpace(append(e.head, e.tail...)))
	}
	// Only whole lines are kept, since part of a path would not be recognised as one.
	_, tail, _ := bytes.Cut(e.tail, []byte("\n"))
	return string(e.head[:bytes.LastIndexByte(e.head, '\n')+1]) + "[…]\n" + string(bytes.TrimSpace(tail))
}
