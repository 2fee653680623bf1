package wire

import (
	"strconv"

	"github.com/nats-io/nats.go"
)

const rejectedBytes = 64 << 10

// SetAside keeps the start of an unreadable message in RejectedStream, for an
// operator to look at. The caller then takes it out of its queue for good.
func SetAside(nc *nats.Conn, subject string, data []byte, reason error) error {
	return nc.PublishMsg(&nats.Msg{
		Subject: RejectedSubject,
		Header:  nats.Header{ReasonHeader: {strconv.Quote(subject + ": " + reason.Error())}},
		Data:    data[:min(len(data), rejectedBytes)],
	})
}
