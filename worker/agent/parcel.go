package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

// A parcel is a record and its artifacts, as the bytes that wire.Parcel offers.
type parcel struct {
	record  *trial.Record
	encoded []byte
	dir     string
	// inbox gets the pickups of every offer, so that a transfer outlasts an error.
	inbox string
}

// pack leaves the record with the artifacts that can be sent, at their true sizes.
func pack(record *trial.Record, dir string, limit int64) *parcel {
	var kept []trial.Artifact
	for _, artifact := range record.Artifacts {
		f, err := os.Open(filepath.Join(dir, artifact.Name))
		if err == nil {
			artifact.Bytes, err = f.Seek(0, io.SeekEnd)
			err = errors.Join(err, f.Close())
		}
		if err != nil {
			record.Warnings = append(record.Warnings, artifactLost(artifact.Name, err))
		} else {
			kept = append(kept, artifact)
		}
	}
	record.Artifacts = kept
	wire.LimitArtifacts(record, limit)
	return &parcel{record: record, dir: dir}
}

// read returns bytes from an offset on, of only the one part in which that lies.
func (p *parcel) read(offset, length int64) ([]byte, error) {
	if size := int64(len(p.encoded)); offset < size {
		return p.encoded[offset:min(size, offset+length)], nil
	}
	offset -= int64(len(p.encoded))
	for _, artifact := range p.record.Artifacts {
		if offset < artifact.Bytes {
			f, err := os.Open(filepath.Join(p.dir, artifact.Name))
			if err != nil {
				return nil, err
			}
			data := make([]byte, min(length, artifact.Bytes-offset))
			_, err = f.ReadAt(data, offset)
			return data, errors.Join(err, f.Close())
		}
		offset -= artifact.Bytes
	}
	return nil, errors.New("the coordinator asks for more than there is")
}

// offer serves a parcel until the coordinator is done with it. Its only deadline is
// that the coordinator goes on answering.
func (a *agent) offer(ctx context.Context, held *lease, ticket wire.Ticket, p *parcel) (err error) {
	if p.inbox == "" {
		if p.encoded, err = json.Marshal(p.record); err != nil {
			return err
		}
		p.inbox = a.nc.NewInbox()
	}
	offer, err := wire.Encode(&wire.Parcel{Ticket: ticket, RecordBytes: int64(len(p.encoded))})
	pickups := make(chan *nats.Msg, lateAnswers)
	sub, subErr := a.nc.ChanSubscribe(p.inbox, pickups)
	if err = cmp.Or(err, subErr); err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only on a closed connection
	again := time.NewTimer(0)
	defer again.Stop()
	for heard := time.Now(); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-again.C:
			if time.Since(heard) > 2*requestTimeout {
				return errors.New("the coordinator does not answer")
			}
			if err := a.nc.PublishRequest(wire.ParcelSubject, p.inbox, offer); err != nil {
				return err
			}
			again.Reset(min(a.interval(), time.Second))
		case msg := <-pickups:
			var pickup wire.Pickup
			switch heard = time.Now(); {
			case !isJob(msg):
				return nats.ErrNoResponders
			case wire.Decode(msg.Data, &pickup) != nil:
			case pickup.Done:
				return nil
			case pickup.Problem != "":
				a.complain(held, pickup.Problem)
			case pickup.Length > 0 && pickup.Offset >= 0:
				data, err := p.read(pickup.Offset, min(pickup.Length, wire.MaxBody(a.nc)))
				if err != nil {
					// The record is worth more than its files.
					p.record.Warnings = append(p.record.Warnings, artifactLost("the artifacts", err))
					p.record.Artifacts, p.inbox = nil, ""
					return err
				}
				if pickup.Offset > int64(len(p.encoded)) {
					a.complain(held, "")
				}
				if err := msg.Respond(data); err != nil {
					return err
				}
			}
		}
	}
}
