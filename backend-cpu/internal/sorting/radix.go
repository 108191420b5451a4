package sorting

import (
	"context"

	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
)

// A histogram holds, for each value of one byte of the keys, how many entries
// have it, and later where the next of them goes.
type histogram [256]int

// fewEntries are sorted faster by insertion than histograms are cleared.
const fewEntries = 48

// sorted returns the entries in the stable order of their keys, in their own
// memory or in spare, which is at least as long.
func sorted[K word](entries, spare []entry[K]) []entry[K] {
	if len(entries) <= fewEntries {
		for i, e := range entries {
			insert(entries[:i+1], e)
		}
		return entries
	}
	spare = spare[:len(entries)]
	varying := varyingBits(entries, entries[0].key)
	for shift := uint(0); varying>>shift != 0; shift += 8 {
		if uint8(varying>>shift) != 0 {
			var h [1]histogram
			count(&h[0], entries, shift)
			allot(h[:])
			distribute(&h[0], spare, entries, shift)
			entries, spare = spare, entries
		}
	}
	return entries
}

// sortedTogether is sorted on all threads, with a histogram for each part.
func sortedTogether[K word](ctx context.Context, s *pool.Scratch, entries, spare []entry[K]) ([]entry[K], error) {
	n := len(entries)
	if n <= partLen {
		return sorted(entries, spare), nil
	}
	part := max(partLen, strided.Pieces(n, 8*pool.Threads()))
	histograms, varying := pool.Take[histogram](s, strided.Pieces(n, part)), varyingBits(entries, entries[0].key)
	for shift := uint(0); varying>>shift != 0; shift += 8 {
		if uint8(varying>>shift) == 0 {
			continue
		}
		clear(histograms)
		if err := pool.For(ctx, n, part, func(_ *pool.Scratch, lo, hi int) { count(&histograms[lo/part], entries[lo:hi], shift) }); err != nil {
			return nil, err
		}
		allot(histograms)
		if err := pool.For(ctx, n, part, func(_ *pool.Scratch, lo, hi int) { distribute(&histograms[lo/part], spare, entries[lo:hi], shift) }); err != nil {
			return nil, err
		}
		entries, spare = spare, entries
	}
	return entries, nil
}

// insert overwrites the last of entries, the others being in order, so that they include e after its equals.
func insert[K word](entries []entry[K], e entry[K]) {
	i := len(entries) - 1
	for ; i > 0 && entries[i-1].key > e.key; i-- {
		entries[i] = entries[i-1]
	}
	entries[i] = e
}

// varyingBits returns the bits in which some key differs from the given one. Other bytes need no pass.
func varyingBits[K word](entries []entry[K], key K) (bits K) {
	for _, e := range entries {
		bits |= e.key ^ key
	}
	return bits
}

func digit[K word](key K, shift uint) uint8 { return uint8(uint64(key) >> (shift & 63)) }

func count[K word](h *histogram, entries []entry[K], shift uint) {
	for _, e := range entries {
		h[digit(e.key, shift)]++
	}
}

// allot turns the counts of consecutive parts into their first places.
func allot(parts []histogram) {
	place := 0
	for d := range len(histogram{}) {
		for i := range parts {
			parts[i][d], place = place, place+parts[i][d]
		}
	}
}

func distribute[K word](h *histogram, dst, entries []entry[K], shift uint) {
	for _, e := range entries {
		place := &h[digit(e.key, shift)]
		dst[*place] = e
		*place++
	}
}
