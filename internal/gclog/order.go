package gclog

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
)

// orderer passes on the entries of a file with the oldest first. Log viewers
// export the newest first, which the first entries show; such a file then waits
// in a temporary one until its end has been read.
type orderer struct {
	use func(entry []byte) bool
	// forward says that the file is in order, and reversed that it is not.
	forward, reversed bool
	// block holds the entries not yet passed on or stored, and ends their ends.
	block []byte
	ends  []int

	last         int64
	placed       bool
	rises, falls int
	probe        unifiedLine

	spool *os.File
	// blocks holds the size of each block in the spool.
	blocks []int
	err    error
}

const (
	orderBlock = 1 << 20
	// orderVotes is how many steps of the clock decide.
	orderVotes = 48
)

// add takes the next entry, and reports whether more are wanted.
func (o *orderer) add(entry []byte) bool {
	if o.forward {
		return o.use(entry)
	}
	o.block = append(o.block, entry...)
	o.ends = append(o.ends, len(o.block))
	full := len(o.block)+8*len(o.ends) >= orderBlock
	if !o.reversed {
		if o.vote(entry); o.rises+o.falls < orderVotes && !full {
			return true
		}
		if !o.decide() {
			return o.pass(false)
		}
	}
	if full {
		o.err = o.store()
	}
	return o.err == nil
}

func (o *orderer) vote(entry []byte) {
	at, ok := o.position(entry)
	switch {
	case !ok:
		return
	case o.placed && at > o.last:
		o.rises++
	case o.placed && at < o.last:
		o.falls++
	}
	o.last, o.placed = at, true
}

// position returns a number that rises along a run, if the entry has one.
func (o *orderer) position(entry []byte) (int64, bool) {
	u := &o.probe
	if u.read(entry) || u.read(skipPrefix(entry)) {
		if u.locate(); u.timed {
			return u.clock, true
		}
		return u.id, u.role.opens() && (u.role != majorRole || !u.ends)
	}
	if p, ok := goPlace(entry); ok {
		return p.id, true
	}
	before, rest, _ := bytes.Cut(entry, []byte("["))
	name, _ := legacyPauseName(rest)
	s := readStamp(before)
	if !s.hasUptime {
		s.uptime = s.date
	}
	return s.uptime, (s.hasUptime || s.hasDate) && (name != "" || hasPrefix(rest, "Pause "))
}

// decide reports whether the file is reversed. Restarts and runs at once also take
// the clock back, but never most of the time.
func (o *orderer) decide() bool {
	o.reversed = o.falls > 3*o.rises
	o.forward = !o.reversed && o.rises > 0
	return o.reversed
}

// pass uses up the block.
func (o *orderer) pass(backward bool) bool {
	block, ends := o.block, o.ends
	o.block, o.ends = block[:0], ends[:0]
	for n := range ends {
		if backward {
			n = len(ends) - 1 - n
		}
		start := 0
		if n > 0 {
			start = ends[n-1]
		}
		if !o.use(block[start:ends[n]]) {
			return false
		}
	}
	return true
}

// store moves the block to the spool, turned round.
func (o *orderer) store() (err error) {
	if o.spool == nil {
		if o.spool, err = os.CreateTemp("", "gcfarm-log-"); err == nil {
			// It lasts until it is closed, however this process ends.
			err = os.Remove(o.spool.Name())
		}
	}
	if err == nil {
		var turned []byte
		store := *o
		store.use = func(entry []byte) bool { turned = append(append(turned, entry...), '\n'); return true }
		store.pass(true)
		o.block, o.ends, o.blocks = o.block[:0], o.ends[:0], append(o.blocks, len(turned))
		_, err = o.spool.Write(turned)
	}
	if err != nil {
		return fmt.Errorf("its newest line comes first, and turning it round needs a temporary file: %w", err)
	}
	return nil
}

// finish passes on what is left.
func (o *orderer) finish() (err error) {
	if o.spool != nil {
		defer func() { err = errors.Join(err, o.spool.Close()) }()
	}
	if o.err != nil || !o.pass(o.reversed || (!o.forward && o.decide())) {
		return o.err
	}
	var offset int64
	for _, size := range o.blocks {
		offset += int64(size)
	}
	for _, size := range slices.Backward(o.blocks) {
		offset -= int64(size)
		o.block = slices.Grow(o.block[:0], size)[:size]
		if _, err := o.spool.ReadAt(o.block, offset); err != nil {
			return err
		}
		for line := range bytes.Lines(o.block) {
			if !o.use(trimLine(line)) {
				return nil
			}
		}
	}
	return nil
}
