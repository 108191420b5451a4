package bridge

import (
	"errors"
	"io/fs"

	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/models/chat"
	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// exceptions names the class in _errors.py for each error. Causes come before their boundaries.
var exceptions = []struct {
	err   error
	class string
}{
	{tensor.ErrIndexRange, "IndexRangeError"},
	{tensor.ErrDivideByZero, "DivideByZeroError"},
	{tensor.ErrOutOfMemory, "OutOfMemoryError"},
	{tensor.ErrStrict, "StrictError"},
	{fs.ErrNotExist, "NotFoundError"},
	{hub.ErrNotFound, "NotFoundError"},
	{hub.ErrNotCached, "NotFoundError"},
	{hub.ErrDenied, "AccessError"},
	{fs.ErrPermission, "AccessError"},
	{models.ErrPromptTooLong, "ArgumentError"},
	{chat.ErrNoTemplate, "ArgumentError"},
	{chat.ErrRejected, "ArgumentError"},
	{tensor.ErrDType, "DTypeError"},
	{tensor.ErrShape, "ShapeError"},
	{tensor.ErrLayout, "ShapeError"},
	{tensor.ErrValue, "ArgumentError"},
	{tensor.ErrFormat, "FormatError"},
	{tensor.ErrDevice, "DeviceError"},
	{tensor.ErrCapability, "DeviceError"},
}

func describe(err error) []any {
	for _, e := range exceptions {
		if errors.Is(err, e.err) {
			return []any{e.class, err.Error()}
		}
	}
	return []any{"Error", err.Error()}
}

func inOperation(name string, err error) error {
	if _, ok := operations[name]; ok {
		return driver.InOp("ops."+name, err)
	}
	return err
}
