package profile

import (
	"compress/gzip"
	"encoding/binary"
	"io"

	"github.com/ingot/ingot/internal/atomicfile"
)

// A message is an encoded protocol buffer.
type message []byte

func (m message) number(field, value uint64) message {
	return binary.AppendUvarint(binary.AppendUvarint(m, field<<3), value)
}

func (m message) bytes(field uint64, value []byte) message {
	return append(binary.AppendUvarint(binary.AppendUvarint(m, field<<3|2), uint64(len(value))), value...)
}

// A pprofBuilder writes the Profile message of pprof's profile.proto, whose field numbers these are.
type pprofBuilder struct {
	profile   message
	strings   map[string]uint64
	locations map[uintptr]uint64
}

func (b *pprofBuilder) text(s string) uint64 {
	const stringTable = 6
	index, known := b.strings[s]
	if !known {
		index = uint64(len(b.strings))
		b.strings[s], b.profile = index, b.profile.bytes(stringTable, []byte(s))
	}
	return index
}

// pair adds to m a ValueType or a Label: each is two strings, in fields 1 and 2.
func (b *pprofBuilder) pair(m *message, field uint64, first, second string) {
	inner := message{}.number(1, b.text(first)).number(2, b.text(second))
	*m = m.bytes(field, inner)
}

// location gives a return address a Location and a Function, both with the ID that it returns.
func (b *pprofBuilder) location(pc uintptr) uint64 {
	const locations, functions = 4, 5
	id, known := b.locations[pc]
	if !known {
		frame := frameAt(pc)
		id = uint64(len(b.locations) + 1)
		function := message{}.number(1, id).number(2, b.text(frame.Function)).number(4, b.text(frame.File))
		line := message{}.number(1, id).number(2, uint64(frame.Line))
		b.locations[pc], b.profile = id, b.profile.bytes(functions, function).bytes(locations, message{}.number(1, id).bytes(4, line))
	}
	return id
}

// WritePprof writes the layout copies and host fallbacks for `go tool pprof`. Each
// stack starts at the program's own line, and is tagged with its op and backend.
// The sample types are copies, fallbacks and, by default, both.
func (c *Counters) WritePprof(w io.Writer) error {
	const sampleTypes, samples = 1, 2
	const locationIDs, values, labels = 1, 2, 3
	b := pprofBuilder{strings: map[string]uint64{}, locations: map[uintptr]uint64{}}
	b.text("")
	for _, name := range []string{"copies", "fallbacks", "both"} {
		b.pair(&b.profile, sampleTypes, name, "count")
	}
	for i, total := range c.copyIncidents() {
		if i.category != LayoutCopy && i.category != HostFallback {
			continue
		}
		n, sample := total.count, message{}
		for _, pc := range i.stack.fromUser() {
			sample = sample.number(locationIDs, b.location(pc))
		}
		var copies uint64
		if i.category == LayoutCopy {
			copies = n
		}
		sample = sample.number(values, copies).number(values, n-copies).number(values, n)
		b.pair(&sample, labels, "op", i.operation.Op)
		b.pair(&sample, labels, "backend", i.operation.Backend)
		b.profile = b.profile.bytes(samples, sample)
	}
	zipped := gzip.NewWriter(w)
	if _, err := zipped.Write(b.profile); err != nil {
		return err
	}
	return zipped.Close()
}

// SavePprof is [Counters.WritePprof] to a file, which is replaced whole or not at all.
func (c *Counters) SavePprof(path string) error { return atomicfile.Write(path, c.WritePprof) }
