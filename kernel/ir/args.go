package ir

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// A Param is one field of a kernel's argument block. Every target shares the
// layout, which is that of a little-endian C struct: fields in order, each
// aligned to its size, a pointer being an 8-byte device address.
type Param struct {
	Name   string // letters, digits and underscores; not necessarily unique
	Type   Type   // a number or a global pointer
	Offset int    // in bytes
	Role   Role
	Axis   int // for a hidden argument, the grid axis it describes
}

// A Role says who supplies an argument. The hidden ones let a runtime cut a
// grid into several launches unnoticed; to a target they are ordinary U32s.
// A kernel has only those that it uses.
type Role uint8

const (
	RoleCaller    Role = iota // declared by the kernel's author
	RoleGroupBase             // the index in the whole grid of this launch's first workgroup
	RoleGridSize              // the number of workgroups in the whole grid
)

// NumArgs returns the number of arguments that the caller supplies.
func (k *Kernel) NumArgs() int {
	n := len(k.Params)
	for n > 0 && k.Params[n-1].Role != RoleCaller {
		n--
	}
	return n
}

// ArgBytes returns the size of the argument block, a multiple of 8.
func (k *Kernel) ArgBytes() int {
	if len(k.Params) == 0 {
		return 0
	}
	last := k.Params[len(k.Params)-1]
	return roundUp(last.Offset+last.Type.Size(), 8)
}

// AppendArgs appends the argument block for the launch that starts at
// workgroup base of a whole grid. Each of args is an address or the bits of a
// scalar, of which a 32-bit parameter takes the low half.
func (k *Kernel) AppendArgs(dst []byte, args []uint64, base, grid [3]uint32) ([]byte, error) {
	if len(args) != k.NumArgs() {
		return dst, fmt.Errorf("ir: kernel %s takes %d arguments, not %d; pass one for each that it declares, in order",
			k.Name, k.NumArgs(), len(args))
	}
	start := len(dst)
	dst = slices.Grow(dst, k.ArgBytes())[:start+k.ArgBytes()]
	clear(dst[start:])
	for i, p := range k.Params {
		var bits uint64
		switch p.Role {
		case RoleCaller:
			bits = args[i]
		case RoleGroupBase:
			bits = uint64(base[p.Axis])
		case RoleGridSize:
			bits = uint64(grid[p.Axis])
		}
		if field := dst[start+p.Offset:]; p.Type.Size() == 8 {
			binary.LittleEndian.PutUint64(field, bits)
		} else {
			binary.LittleEndian.PutUint32(field, uint32(bits))
		}
	}
	return dst, nil
}

// Arg declares the next argument, a scalar. A Bool is passed as a U32.
func (b *Builder) Arg(name string, t Type) Value {
	if t == Bool {
		return b.Arg(name, U32).Ne(0)
	}
	if !t.isNumber() {
		return b.fail("argument %s cannot have type %v; use a 32- or 64-bit scalar", name, t)
	}
	return b.param(Param{Name: name, Type: t})
}

// Input declares the next argument, a read-only pointer to global memory.
func (b *Builder) Input(name string, elem Type) Ptr {
	return b.pointer(name, elem, globalBit|readOnlyBit)
}

// Output declares the next argument, a pointer to global memory that may be
// read and written.
func (b *Builder) Output(name string, elem Type) Ptr { return b.pointer(name, elem, globalBit) }

func (b *Builder) pointer(name string, elem, kind Type) Ptr {
	if !elem.isElement() {
		return Ptr{base: b.fail("argument %s cannot point to %v; use a number type, and U8 for booleans", name, elem)}
	}
	return Ptr{base: b.param(Param{Name: name, Type: elem | kind})}
}

func (b *Builder) param(p Param) Value {
	b.params = append(b.params, p)
	return b.leaf(OpParam, p.Type, uint64(len(b.params)-1))
}

// hidden returns the hidden argument with the given role, declaring it once.
func (b *Builder) hidden(name string, role Role, axis int) Value {
	if axis < 0 || axis > 2 {
		return b.fail("a grid has axes 0, 1 and 2, not %d", axis)
	}
	for i, p := range b.params {
		if p.Role == role && p.Axis == axis {
			return b.leaf(OpParam, U32, uint64(i))
		}
	}
	return b.param(Param{Name: name + "_" + "xyz"[axis:axis+1], Type: U32, Role: role, Axis: axis})
}

// LocalID returns the invocation's index in its workgroup, a U32.
func (b *Builder) LocalID() Value { return b.leaf(OpLocalID, U32, 0) }

// GroupID returns the workgroup's index along axis 0, 1 or 2 of the whole
// grid, a U32, however the runtime splits that grid.
func (b *Builder) GroupID(axis int) Value {
	return b.hidden("group_base", RoleGroupBase, axis).Add(b.leaf(OpGroupID, U32, uint64(axis)))
}

// GridSize returns the number of workgroups along an axis of the whole grid, a U32.
func (b *Builder) GridSize(axis int) Value { return b.hidden("grid_size", RoleGridSize, axis) }

// GlobalID returns GroupID(0) × the workgroup size + LocalID, a U32.
func (b *Builder) GlobalID() Value { return b.GroupID(0).Mul(b.workgroupSize).Add(b.LocalID()) }
