package main

import (
	"encoding/binary"
	"syscall"
	"time"
)

// clock keeps the times between back-to-back requests outside the heap under test.
type clock struct {
	epoch time.Time
	times []byte
	_     [128]byte // Keeps the clocks of two threads off one cache line.
}

func newClock(epoch time.Time, requests int) *clock {
	times, err := syscall.Mmap(-1, 0, 8*(requests+1), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	check(err)
	return &clock{epoch: epoch, times: times}
}

func (c *clock) tick() {
	c.times = binary.LittleEndian.AppendUint64(c.times, uint64(time.Since(c.epoch)))
}
