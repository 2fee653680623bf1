package main

import (
	"bytes"
	"log"
)

// ring keeps a sliding window of messages, so that every one lives equally long.
func ring(p params, c *clock) (uint64, int) {
	messages, size, verify := p["messages"], p["size"], p["verify"] != 0
	read := func(message []byte) uint64 {
		if message == nil {
			return 0
		}
		if verify && bytes.Count(message, message[:1]) != size {
			log.Fatal("a message has changed")
		}
		return uint64(message[0]) + uint64(message[size-1])
	}
	slots := make([][]byte, p["window"])
	var checksum uint64
	c.tick()
	for i := range messages {
		message := bytes.Repeat([]byte{byte(i)}, size)
		slot := &slots[i%len(slots)]
		checksum += read(*slot)
		*slot = message
		c.tick()
	}
	for _, message := range slots {
		checksum += read(message)
	}
	return checksum, messages
}
