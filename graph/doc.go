// Package graph runs ordinary model code without paying for each intermediate and
// each dispatch. It records a scope's operations, drops what is repeated or not needed,
// fuses the rest into few kernels, and plans their memory.
//
// There are two ways in. Under [Lazy], operations return promises, which are computed
// when they are read or given to [Materialize]. [Trace] records a function once, and
// the [Skeleton] that it returns replays it on new inputs; a [DynamicSkeleton] does so for
// each layout of inputs that it meets. Either way a [Plan] shows what runs.
//
// Results are those of eager code, except that a multiplication and an addition may
// be contracted, a reduction may add in another order, a formula of fills alone
// is rounded as by the CPU's reference, and work that no result needs is not done
// and so raises no fault.
package graph
