package objc

import (
	"runtime"

	"github.com/ebitengine/purego"

	"github.com/ingot/ingot/internal/dynlib"
)

// A Word is a type that travels in one integer register.
type Word interface {
	~uintptr | ~uint64 | ~int64 | ~uint8
}

type binder interface{ bind(*Runtime, Selector) }

type method struct {
	send     dynlib.Func
	selector Selector
}

func (m *method) bind(r *Runtime, s Selector) { m.send, m.selector = r.c.Send, s }

// Selector returns the method's name, as respondsToSelector: takes it.
func (m method) Selector() Selector { return m.selector }

// Methods by their number of arguments. The last type is the result's.
type (
	Method0[R Word]                struct{ method }
	Method1[A, R Word]             struct{ method }
	Method2[A, B, R Word]          struct{ method }
	Method3[A, B, C, R Word]       struct{ method }
	Method5[A, B, C, D, E, R Word] struct{ method }
)

// Send calls the method. Like those of the other arities, it does not allocate.
func (m Method0[R]) Send(to ID) R { return R(m.send.CallPinned(uintptr(to), uintptr(m.selector))) }

// Send calls the method.
func (m Method1[A, R]) Send(to ID, a A) R {
	return R(m.send.CallPinned(uintptr(to), uintptr(m.selector), uintptr(a)))
}

// Send calls the method.
func (m Method2[A, B, R]) Send(to ID, a A, b B) R {
	return R(m.send.CallPinned(uintptr(to), uintptr(m.selector), uintptr(a), uintptr(b)))
}

// Send calls the method.
func (m Method3[A, B, C, R]) Send(to ID, a A, b B, c C) R {
	return R(m.send.CallPinned(uintptr(to), uintptr(m.selector), uintptr(a), uintptr(b), uintptr(c)))
}

// Send calls the method.
func (m Method5[A, B, C, D, E, R]) Send(to ID, a A, b B, c C, d D, e E) R {
	return R(m.send.CallPinned(uintptr(to), uintptr(m.selector), uintptr(a), uintptr(b), uintptr(c), uintptr(d), uintptr(e)))
}

// ReturnsSize is a method without arguments whose result is a Size.
type ReturnsSize struct {
	call     func(ID, Selector) Size
	selector Selector
}

// The result goes to an address that the caller supplies. On arm64 that is in a
// register of its own. On amd64 it displaces the receiver, so there is another entry point.
func (m *ReturnsSize) bind(r *Runtime, s Selector) {
	send := r.c.Send
	if runtime.GOARCH == "amd64" {
		send = r.c.SendStret
	}
	purego.RegisterFunc(&m.call, uintptr(send))
	m.selector = s
}

// Send calls the method.
func (m ReturnsSize) Send(to ID) Size { return m.call(to, m.selector) }

// ReturnsDouble is a method without arguments whose result comes in a floating-point register.
type ReturnsDouble struct {
	call     func(ID, Selector) float64
	selector Selector
}

func (m *ReturnsDouble) bind(r *Runtime, s Selector) {
	purego.RegisterFunc(&m.call, uintptr(r.c.Send))
	m.selector = s
}

// Send calls the method.
func (m ReturnsDouble) Send(to ID) float64 { return m.call(to, m.selector) }

// TakesSizes is a method without a result whose arguments are two Sizes, by value.
type TakesSizes struct{ method }

// Send calls the method, which may overwrite the sizes. They are laid out by
// hand because this is every launch's last step, and purego would allocate.
func (m TakesSizes) Send(p *Pool, to ID, sizes *[2]Size) {
	a, b := &sizes[0], &sizes[1]
	if runtime.GOARCH == "arm64" {
		// A struct above 16 bytes is passed as the address of a copy.
		m.send.CallPinned(uintptr(to), uintptr(m.selector), uintptr(Pin(p, a)), uintptr(Pin(p, b)))
		return
	}
	// On amd64 it is copied to the stack, which begins after six registers, used or not.
	m.send.CallPinned(uintptr(to), uintptr(m.selector), 0, 0, 0, 0,
		uintptr(a.Width), uintptr(a.Height), uintptr(a.Depth), uintptr(b.Width), uintptr(b.Height), uintptr(b.Depth))
}
