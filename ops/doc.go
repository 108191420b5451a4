// Package ops provides the operations on tensors, and links the backends that
// run them: the CPU always, and the GPUs named by build tags.
//
// Each operation comes in two forms. The function returns a tensor, which the
// caller releases, and an error:
//
//	y, err := ops.Matmul(x, w)
//
// The [Scope] method of the same name leaves both to [Run], so that a model
// reads like its formula:
//
//	err := ops.Run(ctx, func(s *ops.Scope) error {
//		y = s.Keep(s.Gelu(s.Add(s.Matmul(x, w), b)))
//		return nil
//	})
//
// Operations on a [Scope.Leaf] are recorded, and [Scope.Backward] differentiates them.
//
// Operands must be on one device and have one dtype; nothing is moved or cast
// implicitly. They may have any strides. Results are contiguous unless stated
// otherwise. Names and numerical behaviour follow PyTorch.
package ops

//go:generate env GOWORK=off go run -C ../tools ./opsgen ../ops
