package mem

import (
	"math/bits"
	"sync/atomic"
)

// BitmapSpan is the memory that one word of a bitmap covers.
const BitmapSpan = 64 * Word

// Bitmap has one bit for each word of memory below some address. The methods
// that take a Range need it aligned to BitmapSpan.
type Bitmap struct{ words []uint64 }

// NewBitmap returns a clear bitmap for the addresses below end.
func NewBitmap(a *Account, end Addr) Bitmap {
	return Bitmap{Alloc[uint64](a, int(end/BitmapSpan)+1)}
}

// Free gives the bitmap's memory back.
func (b Bitmap) Free(a *Account) { Free(a, b.words) }

// Has reports whether the bit of a is set.
func (b Bitmap) Has(a Addr) bool {
	return atomic.LoadUint64(&b.words[a/BitmapSpan])>>(a/Word%64)&1 != 0
}

// Set sets the bit of a, when no other thread uses the same word.
func (b Bitmap) Set(a Addr) { b.words[a/BitmapSpan] |= 1 << (a / Word % 64) }

// Unset clears the bit of a, when no other thread uses the same word.
func (b Bitmap) Unset(a Addr) { b.words[a/BitmapSpan] &^= 1 << (a / Word % 64) }

// Claim sets the bit of a. Of all threads that try, one gets true.
func (b Bitmap) Claim(a Addr) bool {
	word, bit := &b.words[a/BitmapSpan], uint64(1)<<(a/Word%64)
	for {
		old := atomic.LoadUint64(word)
		if old&bit != 0 {
			return false
		}
		if atomic.CompareAndSwapUint64(word, old, old|bit) {
			return true
		}
	}
}

// Release clears the bit of a, while other threads claim bits in the same word.
func (b Bitmap) Release(a Addr) { atomic.AndUint64(&b.words[a/BitmapSpan], ^(1 << (a / Word % 64))) }

// SetEvery sets the bit of every step bytes of r, which needs no alignment, while
// other threads claim bits in the same words.
func (b Bitmap) SetEvery(r Range, step Size) {
	for a := r.Start; a < r.End; {
		i, set := a/BitmapSpan, uint64(0)
		for end := min((i+1)*BitmapSpan, r.End); a < end; a = a.Plus(step) {
			set |= 1 << (a / Word % 64)
		}
		atomic.OrUint64(&b.words[i], set)
	}
}

// Words returns the words that cover r.
func (b Bitmap) Words(r Range) []uint64 { return b.words[r.Start/BitmapSpan : r.End/BitmapSpan] }

// Clear clears the bits of r.
func (b Bitmap) Clear(r Range) { clear(b.Words(r)) }

// Count returns the number of bits set in r.
func (b Bitmap) Count(r Range) int {
	n := 0
	for _, word := range b.Words(r) {
		n += bits.OnesCount64(word)
	}
	return n
}

// Next returns the first address from a on whose bit is set, or end.
func (b Bitmap) Next(a, end Addr) Addr {
	for a < end {
		if word := atomic.LoadUint64(&b.words[a/BitmapSpan]) >> (a / Word % 64); word != 0 {
			return min(a+Addr(bits.TrailingZeros64(word))*Word, end)
		}
		a = a&^(BitmapSpan-1) + BitmapSpan
	}
	return end
}

// Previous returns the last address from floor to a whose bit is set, or 0.
// floor is above 0.
func (b Bitmap) Previous(a, floor Addr) Addr {
	for a &^= Word - 1; int64(a) >= int64(floor); a = a&^(BitmapSpan-1) - Word {
		if word := atomic.LoadUint64(&b.words[a/BitmapSpan]) << (63 - a/Word%64); word != 0 {
			if a -= Addr(bits.LeadingZeros64(word)) * Word; a >= floor {
				return a
			}
			break
		}
	}
	return 0
}
