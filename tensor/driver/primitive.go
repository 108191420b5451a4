package driver

// An Operand is a tensor as a backend sees it. The zero Operand, with a nil
// Buffer, stands for an optional input that was left out.
type Operand struct {
	Buffer Buffer
	DType  DType
	Layout
}

// A Primitive describes work for [Stream.Launch]. Those in this package are
// the ones that backends implement; everything else is composed from them. Other
// packages may define more, such as a kernel for one kind of device.
//
// The caller of Launch guarantees what each primitive's comment says about
// shapes and dtypes, and that
//   - at least one output has elements, though inputs may be empty;
//   - no output holds an element twice;
//   - no output overlaps another operand, except where the primitive says so.
//
// The backend takes any strides and offsets, on outputs too, and never depends
// on what an output held before. F16 and BF16 accumulate in F32 or wider and
// round once. NaN propagates.
//
// A primitive is closed, so that no backend can overlook part of one: no release gives
// it a new field or operand. New work is a new type, or a new value of an enumeration
// such as [Op] or [DType], and a backend declines those that it does not know.
type Primitive interface {
	// Kind names the primitive in errors and profiles.
	Kind() string
}
