// Package profile says what a piece of work did, and where its time went.
//
// [Counters] are cheap enough to leave on. They count operations, allocations,
// transfers, compiles and syncs, and the two costs that a tensor library can hide:
// copies made to get a layout, and operations that a device handed back to the
// host. All but operations and allocations are kept with their call sites.
//
// A [Trace] times every operation on the host and on the device, by name and by
// line, and writes a file for Perfetto or a table of rates against a [Roofline].
//
// Both see only the scopes that they are given to, by ops.Count and ops.Profile,
// so other goroutines do not disturb them. The package-level functions read the
// copies and fallbacks of the whole process, which never decrease.
package profile
