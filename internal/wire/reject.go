package wire

import (
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
)

const rejectedBytes = 64 << 10

// SetAside keeps the start of an unreadable message in RejectedStream, for an
// operator to look at. The caller then takes it out of its queue for good.
func SetAside(nc *nats.Conn, subject string, data []byte, reason error) error {
	header := strconv.Quote(fmt.Sprintf("%.1000s", subject+": "+reason.Error()))
	room := max(0, min(rejectedBytes, int(MaxBody(nc))-len(header)))
	return nc.PublishMsg(&nats.Msg{
		Subject: RejectedSubject,
		Header:  nats.Header{ReasonHeader: {header}},
		Data:    data[:min(len(data), room)],
	})
}
