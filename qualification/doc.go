// Package qualification checks that this binary gives right answers on a
// device, and writes the outcome down as a [Receipt].
//
// A [Workload] is a list of cases, and [Run] runs workloads on one device. Those
// that ingot ships are in the packages below this one:
//
//   - parity compares every operation with its plain reference;
//   - contract holds small inputs with known answers;
//   - decode generates tokens with a small transformer.
//
// A case passes only if it ran, checked something, and made no host fallback
// and no layout copy beyond those it declared.
package qualification
