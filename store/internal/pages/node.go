package pages

import (
	"bytes"
	"cmp"
	"errors"
)

// maxStray bounds a node whose header and elements disagree about its size.
const maxStray = 512 << 20

// A node is a page with its overflow pages, or a bucket that lies within a value.
type node struct {
	file *File
	// head is its first page, which lies at offset in the file.
	head   []byte
	offset int64
	// span is its number of pages, and 0 within a value.
	span uint64
	leaf bool
	// elements holds those that lie within bounds, even if there is a flaw.
	elements []element
	flaw     error
}

type element struct {
	key []byte
	// A branch's element has a child, and a leaf's a value within the node.
	child    uint64
	at, size int64
	bucket   bool
}

func (f *File) node(id uint64) (*node, error) {
	n := &node{file: f, offset: int64(id) * f.PageSize}
	var err error
	if n.head, err = f.read(n.offset, f.PageSize); err != nil {
		return nil, err
	}
	n.span = uint64(order.Uint32(n.head[12:])) + 1
	return n, n.parse(id, int64(f.Pages-id)*f.PageSize)
}

// inline reads the page that follows a bucket's header in its value.
func inline(page []byte) *node {
	n := &node{head: page}
	if len(page) < headerBytes {
		n.flaw = errors.New("it is cut off")
		return n
	}
	_ = n.parse(0, int64(len(page))) // it reads no file
	return n
}

func (n *node) bytes(at, size int64) ([]byte, error) {
	if at+size <= int64(len(n.head)) {
		return n.head[at : at+size : at+size], nil
	}
	return n.file.read(n.offset+at, size)
}

func (n *node) expect(ok bool, otherwise string) {
	if !ok {
		n.flaw = cmp.Or(n.flaw, errors.New(otherwise))
	}
}

// parse reads the elements of a node that can have at most room bytes. bbolt
// writes the elements, and right after them each key and value in turn.
func (n *node) parse(id uint64, room int64) error {
	flags, count := order.Uint16(n.head[8:]), int64(order.Uint16(n.head[10:]))
	n.expect(order.Uint64(n.head) == id, "it has another page's number")
	most, implied := int64(len(n.head)-headerBytes)/elementBytes, int64(0)
	if n.leaf = flags != branchPage; most > 0 {
		// A leaf's element begins with one flag, and a branch's with its position.
		first := n.head[headerBytes:]
		if flags != leafPage && flags != branchPage {
			n.leaf = order.Uint32(first) <= 1
		}
		if n.leaf {
			first = first[4:]
		}
		implied = int64(order.Uint32(first)) / elementBytes
	}
	n.expect(flags == leafPage || flags == branchPage && n.span > 0 && count > 0, "it is of no known kind")
	n.expect(count == implied && count <= most, "its count of elements is wrong")
	if implied > most || count > most {
		count, implied = min(count, implied, most), 0
	}
	count = max(count, implied)

	limit := room
	if n.span > 0 {
		limit = min(room, max(int64(n.span)*n.file.PageSize, maxStray))
	}
	end := headerBytes + count*elementBytes
	for i := range count {
		here := headerBytes + i*elementBytes
		var e element
		fields := n.head[here:]
		if n.leaf {
			n.expect(order.Uint32(fields) <= 1, "an element has unknown flags")
			e.bucket, e.size, fields = order.Uint32(fields)&1 == 1, int64(order.Uint32(fields[12:])), fields[4:]
		} else {
			e.child = order.Uint64(fields[8:])
		}
		keyAt, keySize := here+int64(order.Uint32(fields)), int64(order.Uint32(fields[4:]))
		n.expect(keyAt == end, "an element is not where the one before it ends")
		e.at = keyAt + keySize
		if end = e.at + e.size; keySize == 0 || keySize > maxKeyBytes || end > limit {
			n.expect(false, "an element lies outside it")
			continue
		}
		var err error
		if e.key, err = n.bytes(keyAt, keySize); err != nil {
			return err
		}
		n.expect(len(n.elements) == 0 || bytes.Compare(n.elements[len(n.elements)-1].key, e.key) < 0, "its keys are out of order")
		n.elements = append(n.elements, e)
	}
	if n.span == 0 {
		n.expect(end == room && order.Uint32(n.head[12:]) == 0, "its size is wrong")
	} else {
		n.expect(int64(n.span) == (end+n.file.PageSize-1)/n.file.PageSize && int64(n.span)*n.file.PageSize <= room, "its size is wrong")
	}
	return nil
}
