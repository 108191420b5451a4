// Package parity holds the case table, in which each operation of package ops
// has one row, and turns rows into cases.
//
// A case gives a sample's inputs a dtype and a layout, runs the operation on the
// device, and compares the result with that of the plain reference on contiguous
// inputs. It also checks the result's device, dtype, shape, strides, identity
// and version, and that no byte in or around an input changed unless it should.
// Each row is tried too with released, mixed and unsupported inputs.
//
// A case is named operation/dtype/sample/layout. Its values are drawn from a
// generator seeded by that name and by workload.toml, so it runs alone as it does
// among the others. [Check] gives the same cases to an operation from outside ingot.
//
// The tests also draw rows, shapes and chains of views at random, and write the
// tables in docs/operations.md.
//
// To add an operation, add a row to one of the table_*.go files:
//
//	{Name: "Exp", Torch: "torch.exp(a)", DTypes: ops.Floats, Tolerance: elementary, Call: unary(scope.Exp), Samples: singles(wide)},
package parity

//go:generate go test -run ^TestTheManualListsTheTable$ -update-manual
