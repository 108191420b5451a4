// Package interp runs kernels on the host, strictly, to find the mistakes that
// a GPU would let pass or show only now and then. It is evidence that a kernel
// is right, and none about its speed.
//
// A [Memory] stands for the device's address space, [Compile] prepares a
// kernel, and [Program.Run] launches it. The first mistake ends the launch with
// a [Fault] that names the statement, the Go line that built it, and the
// invocation. [Program.Measure] also counts the launch's memory traffic and
// arithmetic.
//
// # Order
//
// Workgroups run one at a time, last first. Within one, each statement runs
// for all the active invocations before the next, and those store and update
// memory last first. A kernel that leans on the natural order goes wrong.
//
// # Races
//
// Races are found from a record of accesses, not from their outcome. Two
// accesses to one byte race if either writes and they come from different
// workgroups, or from different invocations with no barrier between; lanes of
// one subgroup get no exemption. Atomics and colliding stores do not race with
// each other, nor do two stores of the same value. Separate launches never
// race, so the pieces of a split grid are not checked against each other.
//
// A matrix is loaded or stored by its whole subgroup, and so races even with an
// access by one of that subgroup's own lanes.
//
// # Bounds and initialisation
//
// An access must stay inside the allocation into which its pointer argument
// pointed. An element is uninitialised when none of its bytes was written, so a
// kernel may fetch bytes by loading whole words. For the same reason atomic
// and, or and compare-exchange may replace some bytes of a fresh word.
package interp
