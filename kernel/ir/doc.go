// Package ir is the language in which a GPU kernel is written once for every
// vendor: a small, typed, hash-consed representation, with a builder, a
// simplifier, a verifier and a printer.
//
// # Writing a kernel
//
// Go code that calls a [Builder] describes what each invocation does. The
// builder's If and For run on the device; Go's own if and for run while
// building, and so specialise and unroll.
//
//	b := ir.NewBuilder("saxpy", 256)
//	y, x := b.Output("y", ir.F32), b.Input("x", ir.F32)
//	a, n := b.Arg("a", ir.F32), b.Arg("n", ir.U32)
//	i := b.GlobalID()
//	b.If(i.Lt(n), func() {
//		y.Store(i, a.FMA(x.Load(i), y.Load(i)))
//	})
//	kernel, err := b.Build()
//
// Arithmetic is computed where it is first built, and reused from there on.
// Loads and variable reads happen exactly where they are built, and their
// results leave an If or a loop only through a [Var]. A mistake never panics:
// Build returns the first one, with the Go line that made it.
//
// Constants fold and integer expressions simplify as they are built, always to
// the same bits: there is no fast maths. The [Op] constants define every
// operation, edge cases included, and [Eval] is that definition as code.
//
// # Writing a target
//
// A [Kernel] is a tree of [Stmt] values that maps one to one onto structured
// SPIR-V or C. A target walks Body, keeps a table by [ID], and switches on Op.
// The builder has already expanded whatever can be composed: a target never
// sees a signed remainder, a conversion to or from Bool, a 64-bit shuffle or
// the grid's size. A statement may have many results and operands, all scalars
// or pointers, which is how vector accesses are expressed. The one exception is
// the tiles of matrix operations, and a target may decline a kernel that has those.
package ir
