package sorting

import "github.com/ingot/ingot/backend-cpu/internal/pool"

// A sieve keeps the k first of the entries that it is shown in order of position.
// Once it has seen k, most are dropped by one comparison with the k-th so far.
type sieve[K word] struct {
	k           int
	held, spare []entry[K]
	full        bool // The first k held are in order, and no key from the last of those on can be wanted.
	block       []entry[K]
}

const (
	// A sieve holds up to sieveSlack times k entries between sorts, so that
	// even a line in the worst order is sorted less than twice over.
	sieveSlack = 3
	// Up to fewKept entries are instead kept in order all the time.
	fewKept  = 32
	blockLen = 512
)

func newSieve[K word](s *pool.Scratch, k int) sieve[K] {
	take := func(n int) []entry[K] { return pool.Take[entry[K]](s, n) }
	return sieve[K]{k: k, held: take(sieveSlack * k), spare: take(sieveSlack * k), block: take(blockLen)}
}

func (s *sieve[K]) reset() { s.held, s.full = s.held[:0], false }

func (s *sieve[K]) add(entries []entry[K]) {
	if !s.full {
		n := min(s.k-len(s.held), len(entries))
		if s.held, entries = append(s.held, entries[:n]...), entries[n:]; len(s.held) < s.k {
			return
		}
		s.held, s.full = s.best(), true
	}
	for {
		if entries = from(entries, s.held[s.k-1].key); len(entries) == 0 {
			return
		}
		if s.k <= fewKept {
			insert(s.held, entries[0])
		} else if s.held = append(s.held, entries[0]); len(s.held) == cap(s.held) {
			s.held = s.best()
		}
		entries = entries[1:]
	}
}

// from drops the entries before the first whose key is below bound.
func from[K word](entries []entry[K], bound K) []entry[K] {
	for i := range entries {
		if entries[i].key < bound {
			return entries[i:]
		}
	}
	return nil
}

// best returns the first k entries so far, in order, or all if there are fewer.
func (s *sieve[K]) best() []entry[K] {
	return s.held[:copy(s.held[:min(s.k, len(s.held))], sorted(s.held, s.spare))]
}
