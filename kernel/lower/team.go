package lower

import (
	"slices"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
)

// A team is the invocations of a workgroup that compute one result together:
// lanes of them, step apart, both being powers of two. With a step of 1 its
// members read neighbouring elements; otherwise neighbouring teams do.
type team struct{ lanes, step int }

// lane returns the invocation's place in its team.
func (t team) lane(k *kernel) ir.Value { return k.index(k.LocalID().Div(t.step).Rem(t.lanes)) }

// local returns the team's number in its workgroup.
func (t team) local(k *kernel) ir.Value {
	id := k.LocalID()
	return k.index(id.Div(t.step*t.lanes).FMA(t.step, id.Rem(t.step)))
}

// global returns the team's number along the grid's first axis.
func (t team) global(k *kernel) ir.Value {
	return k.group(0).FMA(k.WorkgroupSize()/t.lanes, t.local(k))
}

// groups returns the number of workgroups that hold the given number of teams.
func (t team) groups(teams, invocations int) int { return ceilDiv(teams, invocations/t.lanes) }

const (
	// exchangeWords is how many words each invocation can pass through shared memory at once.
	exchangeWords = 4
	// exchangeRadix is how many partners it reads between two barriers.
	exchangeRadix = 8
)

// A combiner merges two states into one. It must be commutative.
type combiner func(a, b []ir.Value) []ir.Value

// fold gives every lane the combination of its team's states, which are of at
// most exchangeWords. Partners within a subgroup shuffle, and the rest meet in
// shared memory. The whole workgroup must reach it.
func (t team) fold(k *kernel, state []ir.Value, combine combiner) []ir.Value {
	distance, end := t.step, t.step*t.lanes
	for reach := k.shuffleReach(); distance < min(end, reach); distance *= 2 {
		state = combine(state, shuffled(state, distance))
	}
	for ; distance < end; distance *= exchangeRadix {
		state = tree(k.exchangeWith(min(exchangeRadix, end/distance), distance, state), combine)
	}
	return state
}

// scan is fold that also gives each lane the combination of the lanes before it.
func (t team) scan(k *kernel, m monoid, state []ir.Value) (before, total []ir.Value) {
	distance, end := t.step, t.step*t.lanes
	before = m.identity
	for reach := k.shuffleReach(); distance < min(end, reach); distance *= 2 {
		other := shuffled(state, distance)
		before = chosen(k.LocalID().And(distance).Ne(0), m.combine(other, before), before)
		state = m.combine(state, other)
	}
	for ; distance < end; distance *= exchangeRadix {
		states := k.exchangeWith(min(exchangeRadix, end/distance), distance, state)
		for i, other := range slices.Backward(states[:len(states)-1]) {
			before = chosen(k.LocalID().Div(distance).Rem(len(states)).Gt(i), m.combine(other, before), before)
		}
		state = tree(states, m.combine)
	}
	return before, state
}

// shuffleReach returns how many neighbouring invocations can shuffle values among themselves.
func (k *kernel) shuffleReach() int {
	subgroup := k.l.caps.SubgroupSize
	if subgroup != ceilPow2(subgroup) || subgroup > k.WorkgroupSize() {
		return 1
	}
	k.SetSubgroupSize(subgroup)
	return subgroup
}

func shuffled(state []ir.Value, distance int) []ir.Value {
	return each(state, func(x ir.Value) ir.Value { return x.ShuffleXor(distance) })
}

// exchangeWith returns the states of n invocations that are distance apart, this one among them.
func (k *kernel) exchangeWith(n, distance int, state []ir.Value) [][]ir.Value {
	size, id := k.WorkgroupSize(), k.LocalID()
	if k.exchange == (ir.Ptr{}) {
		k.exchange = k.Shared(ir.U32, exchangeWords*size)
	}
	for i, word := range slices.Concat(each(state, element.Split)...) {
		k.exchange.Store(id.Add(i*size), word)
	}
	k.Barrier()
	states := make([][]ir.Value, n)
	for partner := range states {
		at := id.And(^uint32((n - 1) * distance)).Add(partner * distance)
		for _, x := range state {
			var words element.Bits
			for range x.Type().Size() / 4 {
				words, at = append(words, k.exchange.Load(at)), at.Add(size)
			}
			states[partner] = append(states[partner], words.Join(x.Type()))
		}
	}
	k.Barrier()
	return states
}

// sum gives every lane its team's total of each value.
func (t team) sum(k *kernel, values ...ir.Value) []ir.Value { return t.foldEach(k, values, add) }

// max gives every lane its team's greatest of each value, passing over NaN.
func (t team) max(k *kernel, values ...ir.Value) []ir.Value { return t.foldEach(k, values, greater) }

func (t team) foldEach(k *kernel, values []ir.Value, f func(a, b ir.Value) ir.Value) (results []ir.Value) {
	for batch := range slices.Chunk(values, 4*exchangeWords/values[0].Type().Size()) {
		results = append(results, t.fold(k, batch, elementwise(f))...)
	}
	return results
}
