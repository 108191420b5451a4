// Package cfamily writes a kernel of the IR as source text in CUDA, HIP or the
// Metal Shading Language. There is one renderer; a [Dialect] is a table of the
// spellings in which the three differ.
//
// The text includes nothing that the vendor's run-time compiler does not bring
// with it. Each statement of the IR becomes a line or two, and a value keeps the name
// that it has in the kernel's listing, so the two can be read side by side.
//
// The entry point takes the argument block as one struct of exactly
// [ir.Kernel.ArgBytes] bytes, or takes its address; a kernel without arguments
// takes neither. Text cannot forbid every liberty that a compiler may take with
// floats, so each dialect says which options its compiler needs.
package cfamily
