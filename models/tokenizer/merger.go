package tokenizer

import (
	"iter"
	"slices"
	"strings"
)

// A merger holds one word as a linked list of symbols, and the possible merges
// in a heap, so that a word of n characters takes O(n log n).
type merger struct {
	rule    func(left, right int32) (merge, bool) // given the indices of two neighbours
	opener  int32                                 // see wordOpener
	symbols []symbol
	queue   heap // rank<<32 | index of the left symbol: the best rank first, then the leftmost
}

type merge struct{ rank, result int32 }

// A symbol's id is noID once it has been merged into its left neighbour.
type symbol struct{ id, previous, next int32 }

// missing is the id of a symbol that the vocabulary lacks.
const missing = -2

func (m *merger) reset(capacity int) { m.symbols = slices.Grow(m.symbols[:0], capacity) }

func (m *merger) add(id int32) {
	n := int32(len(m.symbols))
	m.symbols = append(m.symbols, symbol{id, n - 1, n + 1})
}

// merged makes every merge, and yields the index and id of each symbol that is left.
func (m *merger) merged() iter.Seq2[int32, int32] {
	return func(yield func(index, id int32) bool) {
		m.run()
		for i := int32(0); int(i) < len(m.symbols) && yield(i, m.symbols[i].id); i = m.symbols[i].next {
		}
	}
}

func (m *merger) run() {
	end := int32(len(m.symbols))
	for i := range end {
		m.offer(i)
		if i+1 == end || m.symbols[i+1].id == m.opener && m.symbols[i].id != m.opener {
			m.drain()
		}
	}
}

// wordOpener returns the id of ▁ if no token has it after another character, and
// otherwise noID. No merge then crosses the start of a word, so a text that comes
// unsplit, as Llama 2's does, is merged a word at a time and the heap stays small.
func wordOpener(vocabulary map[string]int32) int32 {
	id, ok := vocabulary["▁"]
	if !ok {
		return noID
	}
	for token := range vocabulary {
		if strings.Contains(strings.TrimLeft(token, "▁"), "▁") {
			return noID
		}
	}
	return id
}

// drain makes the merges in the queue, and those that they lead to.
func (m *merger) drain() {
	end := int32(len(m.symbols))
	for len(m.queue) > 0 {
		entry := m.queue.pop()
		i := int32(uint32(entry))
		found, ok := m.mergeAt(i)
		if !ok || found.rank != int32(entry>>32) {
			continue // One of the two has been merged since.
		}
		left := &m.symbols[i]
		right := &m.symbols[left.next]
		left.id, left.next, right.id = found.result, right.next, noID
		if left.next < end {
			m.symbols[left.next].previous = i
		}
		if left.previous >= 0 {
			m.offer(left.previous)
		}
		m.offer(i)
	}
}

// mergeAt returns the merge of symbol i with the next one.
func (m *merger) mergeAt(i int32) (merge, bool) {
	left := m.symbols[i]
	if left.id == noID || int(left.next) == len(m.symbols) {
		return merge{}, false
	}
	return m.rule(i, left.next)
}

func (m *merger) offer(i int32) {
	if found, ok := m.mergeAt(i); ok {
		m.queue.push(uint64(found.rank)<<32 | uint64(i))
	}
}

// A heap gives back its least value first. container/heap would allocate for each one.
type heap []uint64

func (h *heap) push(value uint64) {
	*h = append(*h, value)
	values, i := *h, len(*h)-1
	for ; i > 0 && values[(i-1)/2] > value; i = (i - 1) / 2 {
		values[i] = values[(i-1)/2]
	}
	values[i] = value
}

func (h *heap) pop() uint64 {
	values, n := *h, len(*h)-1
	least, moved := values[0], values[n]
	i := 0
	for child := 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && values[child+1] < values[child] {
			child++
		}
		if moved <= values[child] {
			break
		}
		values[i] = values[child]
	}
	values[i] = moved
	*h = values[:n]
	return least
}
