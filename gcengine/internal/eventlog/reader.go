package eventlog

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
)

// ErrCut says that a file ends before its end record.
var ErrCut = errors.New("the event log is cut off")

// Record is an event as a file holds it.
type Record struct {
	event.Event
	// Number is 0 if the record is Repeated from an earlier file.
	Number   uint64
	Repeated bool
}

// Reader reads one file of a log.
type Reader struct {
	Header
	// Continues says, after io.EOF, that the log goes on in another file.
	Continues bool

	in     *bufio.Reader
	offset int64
	next   uint64
	history
	names []string
	err   error
}

// NewReader reads a file's header.
func NewReader(source io.Reader) (*Reader, error) {
	r := &Reader{in: bufio.NewReaderSize(source, 2*maxName)}
	start, err := r.in.Peek(len(magic))
	if !strings.HasPrefix(magic, string(start)) {
		return nil, errors.New("not an event log: it does not start with the signature of one")
	} else if err != nil {
		return nil, cutAtEOF(err)
	}
	r.skip(len(magic))
	if v := r.uvarint(); r.err == nil && (v == 0 || v > version) {
		return nil, fmt.Errorf("the event log has format version %d, and this release reads up to version %d", v, version)
	}
	flags := r.uvarint()
	r.Header = Header{
		Objects: flags&hasObjects != 0, Rotated: flags&isRotated != 0,
		Started: time.Unix(0, int64(r.uvarint())), Part: r.uvarint(), First: r.uvarint(),
	}
	if r.next = r.First; r.err != nil {
		return nil, r.err
	}
	return r, nil
}

func cutAtEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrCut
	}
	return err
}

// skip passes bytes that Peek has returned.
func (r *Reader) skip(n int) {
	_, _ = r.in.Discard(n)
	r.offset += int64(n)
}

func (r *Reader) damaged(why string) error {
	return fmt.Errorf("the event log is damaged at byte %d: %s", r.offset, why)
}

func (r *Reader) uvarint() uint64 {
	for size := 1; r.err == nil; size++ {
		b, err := r.in.Peek(size)
		switch value, n := binary.Uvarint(b); {
		case err != nil:
			r.err = cutAtEOF(err)
		case n < 0:
			r.err = r.damaged("a number is too large")
		case n > 0:
			r.skip(n)
			return value
		}
	}
	return 0
}

// Next returns the next record. After the last it returns io.EOF if the file is
// complete, and ErrCut if it is not.
func (r *Reader) Next() (Record, error) {
	size := r.uvarint()
	if r.err != nil {
		return Record{}, r.err
	}
	record, err := r.read(size)
	if err == nil && record.Kind == endKind {
		r.Continues, err = record.A == endRotated, io.EOF
		if rest, _ := r.in.Peek(1); len(rest) > 0 {
			err = r.damaged("there is data after its end")
		}
	}
	if r.err = err; err != nil {
		return Record{}, err
	}
	if !record.Repeated {
		record.Number = r.next
		r.next++
	}
	return record, nil
}

func (r *Reader) read(size uint64) (Record, error) {
	if size < 2 || size > maxName+maxFields {
		return Record{}, r.damaged(fmt.Sprintf("a record cannot have %d bytes", size))
	}
	b, err := r.in.Peek(int(size))
	if err != nil {
		return Record{}, cutAtEOF(err)
	}
	flags, f := b[1], fields{rest: b[2:]}
	record := Record{Event: event.Event{Kind: event.Kind(b[0])}, Repeated: flags&isRepeated != 0}
	if flags&hasThread != 0 {
		r.thread = uint32(f.unsigned(math.MaxUint32))
	}
	if flags&hasAt != 0 {
		r.at += time.Duration(f.signed())
	}
	if flags&hasDuration != 0 {
		record.Duration = time.Duration(f.signed())
	}
	if flags&hasName != 0 {
		record.Name = r.name(&f)
	}
	values := &r.values[record.Kind]
	for i := range values {
		if flags&(hasA<<i) != 0 {
			values[i] += uint64(f.signed())
		}
	}
	if f.bad || len(f.rest) > 0 {
		return Record{}, r.damaged("a record's fields do not fit it")
	}
	record.Thread, record.At, record.A, record.B, record.C = r.thread, r.at, values[0], values[1], values[2]
	r.skip(len(b))
	return record, nil
}

func (r *Reader) name(f *fields) string {
	if id := f.unsigned(uint64(len(r.names))); id != 0 {
		return r.names[id-1]
	}
	name := f.text()
	if len(r.names) < maxNames {
		r.names = append(r.names, name)
	}
	return name
}

// fields is the unread part of a record. A field that is not valid reads as zero
// and sets bad.
type fields struct {
	rest []byte
	bad  bool
}

func (f *fields) unsigned(most uint64) uint64 {
	value, n := binary.Uvarint(f.rest)
	if n <= 0 || value > most {
		f.bad = true
		return 0
	}
	f.rest = f.rest[n:]
	return value
}

func (f *fields) signed() int64 {
	zigzag := f.unsigned(math.MaxUint64)
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (f *fields) text() string {
	n := f.unsigned(maxName)
	if n > uint64(len(f.rest)) {
		f.bad = true
		return ""
	}
	text := string(f.rest[:n])
	f.rest = f.rest[n:]
	return text
}
