package gclog

import "bytes"

// role is what a line says of where it stands in its run.
type role uint8

const (
	noRole role = iota
	// opening is a line that a JVM writes only as it starts.
	opening
	// The others are the first or the last line of one kind of collection. Within a
	// run, the numbers of each kind only rise.
	youngRole
	fullRole
	minorRole
	majorRole
	initMarkRole
	resetRole
	roles
	// majorEnd is a majorRole that may have begun long before.
	majorEnd = roles
)

// opens reports whether the line's collection began about then.
func (r role) opens() bool { return r > opening && r != majorEnd }

// roleOf reads what follows "GC(id) ".
func roleOf(text []byte) role {
	if len(text) == 0 {
		return noRole
	}
	switch text[0] {
	case 'P':
		switch {
		case hasPrefix(text, "Pause Young"), hasPrefix(text, "Pause Mixed"):
			return youngRole
		case hasPrefix(text, "Pause Full"):
			return fullRole
		case hasPrefix(text, "Pause Init Mark"), hasPrefix(text, "Pause Mark Start"):
			return initMarkRole
		}
	case 'G', 'M':
		switch {
		case hasPrefix(text, "Garbage Collection ("), hasPrefix(text, "Minor Collection ("):
			return minorRole
		case hasPrefix(text, "Major Collection (") && hasSuffix(text, ")") && !contains(text, "->"):
			return majorRole
		case hasPrefix(text, "Major Collection ("):
			return majorEnd
		}
	case 'C':
		if hasPrefix(text, "Concurrent reset") && !hasPrefix(text, "Concurrent reset after") {
			return resetRole
		}
	}
	return noRole
}

// place is what a line shows of the process that wrote it, and of when.
type place struct {
	role role
	// ends says that the line is the last of its role for its collection.
	ends bool
	// id numbers its collection, or is negative.
	id int64
	// shape is equal for the lines of one output, which have the same decorators.
	shape uint32
	// number is the ID of a process or thread, or 0. A log does not say which,
	// unless it has both: then this is the process, and isProcess is set.
	number    int64
	isProcess bool
	// clock is the time if timed is set. born is when the process started, if there
	// are two clocks to tell, and else 0.
	clock, born int64
	timed       bool
}

// unifiedLine is a line of HotSpot's unified log.
type unifiedLine struct {
	decorators, message []byte
	// text is what follows "GC(id) ", and nil in a line without that.
	text []byte
	// detail says that it is indented, as the parts of a pause are.
	detail bool
	place
}

// read reports whether the line is surely the log's, and if so finds its role.
func (u *unifiedLine) read(line []byte) bool {
	u.decorators, u.message = splitDecorators(line)
	u.place, u.text, u.detail = place{id: -1}, nil, false
	if hasPrefix(u.message, "GC(") {
		id, rest, ok := integer(u.message[len("GC("):])
		if !ok || !hasPrefix(rest, ") ") {
			return false
		}
		u.id, u.text = id, rest[len(") "):]
		if u.detail = hasPrefix(u.text, " "); u.detail {
			return true
		}
		u.role = roleOf(u.text)
		switch u.role {
		case majorEnd:
			u.role, u.ends = majorRole, true
		case youngRole, fullRole, minorRole:
			u.ends = hasSuffix(rest, "s") || hasSuffix(rest, "%)")
		default:
		}
		return true
	}
	if hasPrefix(u.message, "Safepoint \"") {
		return true
	}
	if announcedCollector(u.message) != "" || contains(lastDecorator(u.decorators), "gc,init") {
		u.role = opening
		return true
	}
	for _, prefix := range [...]string{
		"Initializing The Z", "CardTable entry size: ", "Heap region size: ", "Min heap equals to max heap", "Heuristics ergonomically sets",
	} {
		if hasPrefix(u.message, prefix) {
			u.role = opening
			return true
		}
	}
	return hasGCTags(u.decorators) ||
		hasPrefix(u.message, "Allocation Stall (") || hasPrefix(u.message, "Relocation Stall (")
}

// locate reads the rest of the place, from the decorators.
func (u *unifiedLine) locate() {
	var date int64
	for rest := u.decorators; len(rest) > 0; {
		end := bytes.IndexByte(rest, ']')
		field := bytes.TrimRight(rest[1:end], " ")
		rest = rest[end+1:]
		class := uint32(1)
		if len(field) > 0 && isDigit(field[0]) {
			if n, tail, ok := integer(field); ok && len(tail) == 0 {
				if class, u.isProcess = 2, u.number != 0; !u.isProcess {
					u.number = n
				}
			} else if ns, ok := readClock(field); ok {
				if class = 3; len(field) == len(wallClockLayout) {
					class, date = 4, ns
				} else if ns > 1e18 {
					class, date = 5, ns
				} else if date != 0 && u.born == 0 {
					u.born = date - ns
				}
				u.clock, u.timed = ns, true
			}
		}
		u.shape = u.shape*7 + class
	}
}

// legacyPlace locates a line of JDK 8 by the stamp of its first bracket.
func legacyPlace(line []byte) place {
	p := place{id: -1}
	before, entry, found := bytes.Cut(line, []byte("["))
	if !found {
		before, _, found = bytes.Cut(line, []byte(stoppedLine))
	}
	if s := readStamp(before); found && s.hasUptime {
		if p.clock, p.timed = s.uptime, true; s.hasDate {
			p.born = s.date - s.uptime
		}
		if name, _ := legacyPauseName(entry); name != "" || hasPrefix(entry, "Pause ") {
			p.role = youngRole
		}
	}
	return p
}

// goPlace locates a line of gctrace, and reports whether it is one.
func goPlace(line []byte) (place, bool) {
	id, text := findCycle(line)
	clock, _, ok := decimal(text, second)
	return place{role: youngRole, ends: true, id: id, clock: clock, timed: true}, ok && contains(text, " ms clock")
}
