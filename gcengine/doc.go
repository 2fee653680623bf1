// Package gcengine is a garbage-collected heap with a choice of real collectors,
// over memory outside Go's own heap.
//
// [New] makes a [Heap]. [Heap.Run] runs a function as a mutator thread; call it
// from several goroutines for several threads. Through its [Mutator] the
// function defines types, allocates, and reads and writes objects.
//
// # Refs go stale
//
// Collectors move objects. A [Ref] in a Go variable, or a view from
// [Mutator.Bytes], is valid only until its mutator reaches a safepoint: a method
// that allocates, polls, collects or blocks. To keep an object across one, put
// it in a root ([Mutator.Push], a [Frame] or a [Root]) or in an object that a
// root reaches, and read it back afterwards. Methods that take Refs and
// allocate, such as [Mutator.NewPair], keep their own arguments alive.
//
// A mutator must reach a safepoint often, since every pause waits for it: call
// [Mutator.Poll] in loops that do not allocate, and wait only inside
// [Mutator.Block].
//
// # Errors
//
// Mutator methods return no errors. When one cannot go on, because the heap is
// exhausted, say, it unwinds the function as a panic would, and [Heap.Run]
// returns the error. For speed, Refs and slot indexes are checked only under
// [Config.Verify]; develop with it on.
package gcengine
