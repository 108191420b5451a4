// Package lowering holds only tests. They launch primitives directly, at the
// shapes and layouts that reach each variant and edge of the portable GPU
// kernels, and compare every byte of the outputs' buffers with the CPU's
// reference.
//
// They always run on emulated devices, whose interpreter also reports races,
// divergent barriers and stray accesses. They also run on each linked backend
// that has a device, which outside a full run takes a fifth of the cases. Any
// other device joins with a line in targets.
package lowering
