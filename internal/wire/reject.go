package wire

import (
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const rejectedBytes = 64 << 10

// SetAside takes an unreadable message out of its queue for good, and keeps its
// start in RejectedStream for an operator to look at.
func SetAside(nc *nats.Conn, msg jetstream.Msg, reason error) error {
	data := msg.Data()
	kept := &nats.Msg{
		Subject: RejectedSubject,
		Header:  nats.Header{ReasonHeader: {strconv.Quote(msg.Subject() + ": " + reason.Error())}},
		Data:    data[:min(len(data), rejectedBytes)],
	}
	if err := nc.PublishMsg(kept); err != nil {
		return err
	}
	return msg.Term()
}
