// Package qualification checks that this binary gives right answers on a
// device, and writes the outcome down as a [receipt.Receipt].
//
// A [Workload] is cases, written in Go, under rules that a file declares: see
// [Parse]. [Run] runs workloads on one device, in a child process if the
// program has called [Main]. A case passes only if it ran, checked something,
// and kept to its tolerance and budgets.
//
// The workloads that ingot ships are in the packages below this one:
//
//   - parity compares every operation with its plain reference, and can do so for yours;
//   - contract holds small inputs with known answers;
//   - transfer moves bytes to the device and back;
//   - decode generates tokens with a small transformer;
//   - training holds a small GPT and a CNN to PyTorch's losses;
//   - soak looks for memory that grows;
//   - concurrency uses one device from many goroutines;
//   - roofline measures bandwidth and arithmetic.
//
// Only decode imports package models.
package qualification
