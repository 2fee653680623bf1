// Package zgc marks and compacts the heap while mutators run. Its three pauses
// do work for each thread and each pin, and none for an object or a frame.
//
// # Colours
//
// A word in a heap slot or root table is an address and a colour: one of two
// marked colours, which cycles use in turn, or remapped. One colour is good at a
// time. Stores add it, and a load that meets another calls the barrier, which
// makes the word good in its slot. A stack chunk has one colour for all its
// slots, and is made good as a whole before its thread can address it. So a
// mutator only ever holds good addresses, and that means:
//
//   - While a marked colour is good: the object is marked, is queued to be, or
//     is on a page born in this cycle.
//   - While remapped is good: the object is at its final address.
//
// # A cycle
//
//  1. Pause, mark start. The next marked colour becomes good, open pages are
//     closed, and pins are gathered.
//  2. Mark. Workers trace from the stacks, root tables and pins. They heal each
//     slot that they pass, and so remap what the last cycle moved. A mutator
//     that loads a bad word heals it and logs the object for the workers.
//  3. Pause, mark end. Reading a weak slot no longer keeps its object alive.
//  4. References. With no way left to revive an object, marking runs to its
//     exact end, and references are processed. A mutator that asks for an
//     unmarked referent waits for the verdict.
//  5. Select. The last cycle's forwarding tables are dropped, empty pages are
//     freed, and pages with enough garbage get new tables.
//  6. Pause, relocate start. Remapped becomes good, and pages with pins leave
//     the relocation set.
//  7. Relocate. Workers copy each page's objects and free it at once. A mutator
//     that loads a reference to an object not yet copied copies it; the table
//     decides between two copies. Whoever finds no room for a copy compacts
//     that page in place.
//
// # Who may touch what
//
// Only workers set mark bits. The colours and the cycle's number change only in
// pauses. No thread reaches a safepoint while it holds any lock of this package.
// A log's lock is taken before a stack's, and that before those of relocation.
package zgc
