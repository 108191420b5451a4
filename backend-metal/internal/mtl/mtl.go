// Package mtl declares the part of Metal and Foundation that the backend uses.
// A test compares each selector, type and constant with Apple's declarations.
package mtl

import (
	"fmt"

	"github.com/ingot/ingot/backend-metal/internal/objc"
	"github.com/ingot/ingot/internal/dynlib"
)

// The system's libraries. Metal brings Foundation with it.
const (
	RuntimePath   = "/usr/lib/libobjc.A.dylib"
	FrameworkPath = "/System/Library/Frameworks/Metal.framework/Metal"
)

// An API is Metal, loaded. It is safe for concurrent use.
type API struct {
	*objc.Runtime
	Methods
	// StandIn says that the library only stands in for Metal.
	StandIn bool

	copyAllDevices dynlib.Func
}

// Load opens the Objective-C runtime and the Metal framework.
func Load(runtimePath, frameworkPath string) (*API, error) {
	runtime, err := dynlib.Open(runtimePath)
	if err != nil {
		return nil, err
	}
	framework, err := dynlib.Open(frameworkPath)
	if err != nil {
		return nil, err
	}
	m := &API{StandIn: framework.IsStandIn(), copyAllDevices: framework.Lookup("MTLCopyAllDevices")}
	if m.copyAllDevices == 0 {
		return nil, fmt.Errorf("%s lacks MTLCopyAllDevices", frameworkPath)
	}
	if m.Runtime, err = objc.Load(runtime); err != nil {
		return nil, err
	}
	return m, m.Bind(&m.Methods)
}

// CopyAllDevices returns an array that the caller must release. Unlike the
// default device, it is there for a program that has not linked CoreGraphics.
func (m *API) CopyAllDevices() objc.ID { return objc.ID(m.copyAllDevices.Call()) }

// MakeString returns an autoreleased NSString, or 0 if text is not UTF-8.
func (m *API) MakeString(p *objc.Pool, text string) objc.ID {
	return m.String.FromUTF8.Send(m.String.Class, objc.Pin(p, dynlib.CString(text)))
}

// Text copies an NSString.
func (m *API) Text(s objc.ID) string { return m.String.UTF8.Send(s).Text() }

// Describe returns what an NSError says. Metal does not always supply one.
func (m *API) Describe(err objc.ID) string {
	if err == 0 {
		return "Metal gives no reason"
	}
	return m.Text(m.Error.Description.Send(err))
}
