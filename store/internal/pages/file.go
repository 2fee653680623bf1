// Package pages reads a bbolt file without trusting it.
//
// bbolt follows the offsets in its pages through a memory mapping, so one flipped
// bit is a fault or an endless loop, also within its own Check and Compact. This
// reader uses plain reads and bounds every number. It also holds each page to the
// exact layout that bbolt writes, in which nearly every bit is implied by others.
package pages

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"slices"
)

// The sizes and flags of bbolt's file format, version 2.
const (
	headerBytes  = 16 // of a page: ID (8), flags (2), count (2), overflow (4)
	elementBytes = 16
	bucketBytes  = 16 // of a bucket's value: root page (8), sequence (8)
	metaBytes    = 64
	maxKeyBytes  = 32768

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	metaMagic    = 0xED0CDAED
	firstPage    = 2 // after the two meta pages
)

var order = binary.NativeEndian

// A File is one committed state of a bbolt file.
type File struct {
	Reader   io.ReaderAt
	PageSize int64
	// Root is the page of the root bucket, and Pages the number of pages.
	Root, Pages uint64

	freelist uint64
	// Flaw is damage that Open could read past, such as a missing end.
	Flaw error
}

type meta struct {
	File
	transaction uint64
	mended      bool
}

// Open finds the last commit of a file of so many bytes.
func Open(r io.ReaderAt, size int64) (*File, error) {
	first := readMeta(r, 0)
	var second *meta
	for offset := int64(1 << 10); offset <= 1<<16 && second == nil; offset *= 2 {
		if m := readMeta(r, offset); m != nil && m.PageSize == offset {
			second = m
		}
	}
	last := first
	if first == nil || second != nil && second.transaction > first.transaction {
		last = second
	}
	if last == nil {
		return nil, errors.New("it does not begin as a store does")
	}
	f := &last.File
	switch present := uint64(size / f.PageSize); {
	case present < f.Pages:
		f.Flaw, f.Pages = fmt.Errorf("it is cut off at %d of %d bytes", size, int64(f.Pages)*f.PageSize), present
	case first == nil || second == nil:
		// bbolt would use the other one without a word.
		f.Flaw = errors.New("one of its two meta pages is unreadable, so the last commit may be lost")
	case last.mended:
		f.Flaw = errors.New("the meta page of its last commit has a flipped bit")
	}
	return f, nil
}

// readMeta puts a single flipped bit right, to learn which commit the page is of.
func readMeta(r io.ReaderAt, offset int64) *meta {
	b := make([]byte, metaBytes)
	if _, err := r.ReadAt(b, offset+headerBytes); err != nil {
		return nil
	}
	sound := func() bool {
		sum := fnv.New64a()
		sum.Write(b[:56])
		return order.Uint32(b) == metaMagic && sum.Sum64() == order.Uint64(b[56:])
	}
	mended := !sound()
	for bit := 0; !sound(); bit++ {
		if bit == 8*metaBytes {
			return nil
		}
		if b[bit/8] ^= 1 << (bit % 8); !sound() {
			b[bit/8] ^= 1 << (bit % 8)
		}
	}
	f := File{Reader: r, PageSize: int64(order.Uint32(b[8:])), Root: order.Uint64(b[16:]), freelist: order.Uint64(b[32:]), Pages: order.Uint64(b[40:])}
	if f.PageSize < 1<<10 || f.PageSize > 1<<16 {
		return nil
	}
	return &meta{f, order.Uint64(b[48:]), mended}
}

func (f *File) read(offset, n int64) ([]byte, error) {
	b := make([]byte, n)
	_, err := f.Reader.ReadAt(b, offset)
	return b, err
}

// Free returns the free pages in order, and the pages that hold the list itself.
func (f *File) Free() (free, list []uint64, err error) {
	errBroken := fmt.Errorf("its list of free pages, on page %d, is broken", f.freelist)
	if f.freelist < firstPage || f.freelist >= f.Pages {
		return nil, nil, errBroken
	}
	at := int64(f.freelist) * f.PageSize
	header, err := f.read(at, headerBytes+8)
	if err != nil {
		return nil, nil, err
	}
	count, span, start := uint64(order.Uint16(header[10:])), uint64(order.Uint32(header[12:]))+1, uint64(headerBytes)
	if count == 0xFFFF {
		count, start = order.Uint64(header[headerBytes:]), headerBytes+8
	}
	if order.Uint64(header) != f.freelist || order.Uint16(header[8:]) != freelistPage ||
		span > f.Pages-f.freelist || count > f.Pages || start+8*count > span*uint64(f.PageSize) {
		return nil, nil, errBroken
	}
	ids, err := f.read(at+int64(start), 8*int64(count))
	if err != nil {
		return nil, nil, err
	}
	for id := range slices.Chunk(ids, 8) {
		free = append(free, order.Uint64(id))
	}
	if slices.Sort(free); len(free) > 0 && (free[0] < firstPage || free[len(free)-1] >= f.Pages) {
		return nil, nil, errBroken
	}
	for i := range span {
		list = append(list, f.freelist+i)
	}
	return free, list, nil
}
