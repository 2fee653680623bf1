// Package genzgc marks and compacts two generations while mutators run. Its
// pauses do work for each thread and each pin, and none for an object or a frame.
//
// # Colours
//
// A word in a heap slot or root table is an address and up to three colours:
//
//   - Of two young remapped colours, the other becomes good when young objects
//     start to move; and so for two old ones. A load that meets a bad one finds
//     the object's new place and heals the slot. A word that is healed to an old
//     object gets no young colour, so young cycles cost loads of old objects
//     nothing. Each marking remaps all words to its generation.
//   - The stored colour counts young cycles, and only stores add it. A store over
//     a word with another or none, a plain nil too, takes the slow path: the old
//     value goes to the markers, and a slot of an old page is remembered. The
//     count comes round after 15 cycles. An object is promoted within four, and
//     the next young marking takes the colour off every old slot that has one.
//
// A stack chunk has one colour for all its slots.
//
// # A young cycle
//
//  1. Pause, mark start. The stored colour changes, the remembered sets swap, and
//     open young pages are closed.
//  2. Mark what was reachable at that moment from stacks, root tables, pins,
//     remembered slots and the objects that the last cycle promoted. All weak
//     slots count as strong. An old slot that still leads to a young object is
//     remembered again.
//  3. Pause, mark end. The threads' buffers are emptied. If one held an unmarked
//     object, marking goes on and the pause is tried again.
//  4. Select. Empty pages are freed, and dense ones aged or promoted in place.
//  5. Pause, relocate start. The young remapped colour flips.
//  6. Relocate the objects of the other pages, into pages of the next age.
//
// # An old cycle
//
//  1. A young cycle, whose marking also marks the old objects that roots and
//     young objects refer to. Its mark start is the old cycle's too.
//  2. Mark from those. Whenever a young cycle is due, marking breaks off for it.
//     What those cycles promote counts as live.
//  3. Pause, mark end, as above. From the first try on, reading a weak slot
//     revives nothing: a mutator that asks for an unmarked referent waits.
//  4. Process references, and forget the remembered slots of dead objects.
//  5. Select, pause and relocate, as above. Remembered slots move with their
//     objects.
//
// # A joint cycle
//
// Dead old objects keep young ones alive, and where most objects die old a young
// cycle frees nothing. A joint cycle then replaces both: the old marking covers
// all pages and ignores the remembered set, which is brought up to date from the
// live objects afterwards. Both generations are relocated after one pause.
//
// # Who may touch what
//
// One daemon runs both generations, so their workers never run at once, and a
// young cycle never begins while old objects move. Only workers set mark bits.
// The colours, and whether a generation is being marked, change only in pauses,
// and each of those empties the threads' buffers first.
package genzgc
