package tables

import (
	"encoding/binary"
	"time"

	"github.com/gcfarm/gcfarm/store/internal/layout"
)

// SignOut remembers that a browser's session has ended, until it would have expired.
func (t *Tx) SignOut(session string, expiry time.Time) error {
	b, now := t.root(layout.SignOuts), uint64(time.Now().Unix())
	if err := b.deleteIf(func(expiry []byte) bool { return binary.BigEndian.Uint64(expiry) < now }); err != nil {
		return err
	}
	return b.put([]byte(session), layout.NumberKey(uint64(expiry.Unix())))
}

// SignedOut reports whether SignOut has ended a session.
func (t *Tx) SignedOut(session string) (bool, error) {
	content, err := t.root(layout.SignOuts).get([]byte(session))
	return content != nil, err
}
