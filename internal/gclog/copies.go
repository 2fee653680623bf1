package gclog

import "hash/crc32"

// copies remembers recent messages of a unified log, to find those that one JVM
// logged twice to one stream.
type copies struct {
	recent [1 << 11]message
	count  int64
	// found says that there was one, so that every line is worth looking up.
	found bool
	table *crc32.Table
}

// message is a line without its decorators. The duration that it ends with is kept
// apart, since two outputs may round it differently.
type message struct {
	sum      uint32
	length   int
	duration int64
	// index counts the messages that were looked up.
	index int64
	run   *run
	place
}

func newCopies() *copies { return &copies{table: crc32.MakeTable(crc32.Castagnoli)} }

// lookUp returns the line as a message, and the slot for it. same says that the slot holds its like.
func (c *copies) lookUp(u *unifiedLine) (m message, slot *message, same bool) {
	text := u.message
	if hasSuffix(text, "ms") {
		before, last := lastWord(text)
		if ns, ok := duration(last, millisecond, "ms"); ok {
			text, m.duration = before, ns+1
		}
	}
	c.count++
	m.sum, m.length, m.index, m.place = crc32.Checksum(text, c.table), len(text), c.count, u.place
	slot = &c.recent[(m.sum+uint32(min(m.duration, 1)))%uint32(len(c.recent))]
	return m, slot, slot.run != nil && slot.sum == m.sum && slot.length == m.length && slot.id == m.id && abs(slot.duration-m.duration) <= 1000
}

// repeats reports whether m is a copy of a like message with the same decorators.
// A collector can do the same thing twice, in the same time, but not with nothing between.
func (m *message) repeats(earlier *message) bool {
	near := int64(1)
	if m.role > opening && m.timed {
		near = 8
	}
	return m.shape == earlier.shape && m.number == earlier.number && m.index-earlier.index <= near &&
		abs(m.clock-earlier.clock) <= 2*millisecond && abs(m.born-earlier.born) <= 2*millisecond &&
		(m.id >= 0 || m.duration == earlier.duration)
}
