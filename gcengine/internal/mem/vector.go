package mem

// Vector is a growable array of metadata. It is for one thread at a time.
type Vector[T any] struct {
	// Items may be read, written and shortened, but grown only by Push.
	Items   []T
	account *Account
}

// NewVector returns an empty vector that charges its memory to a.
func NewVector[T any](a *Account) Vector[T] { return Vector[T]{account: a} }

// Push appends x.
func (v *Vector[T]) Push(x T) {
	if len(v.Items) == cap(v.Items) {
		v.Grow()
	}
	v.Items = append(v.Items, x)
}

// Pop removes and returns the last item.
func (v *Vector[T]) Pop() T {
	x := v.Items[len(v.Items)-1]
	v.Items = v.Items[:len(v.Items)-1]
	return x
}

// Len returns the number of items.
func (v *Vector[T]) Len() int { return len(v.Items) }

// Clear empties the vector and keeps its memory.
func (v *Vector[T]) Clear() { v.Items = v.Items[:0] }

// Free empties the vector and gives its memory back.
func (v *Vector[T]) Free() {
	Free(v.account, v.Items)
	v.Items = nil
}

// Grow doubles the capacity.
func (v *Vector[T]) Grow() {
	items := Alloc[T](v.account, max(64, 2*cap(v.Items)))
	n := copy(items, v.Items)
	Free(v.account, v.Items)
	v.Items = items[:n]
}
