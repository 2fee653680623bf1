// Package immix is the mark-region collector of Blackburn and McKinley (2008), and
// sticky-immix, its generational form. Small objects lie in blocks of lines, large
// ones on pages of their own.
//
// Mutators bump through holes, which are runs of free lines: first those of partly
// free blocks, then whole free blocks. A full collection, in a pause:
//
//  1. Pins and ambiguous words are resolved to objects, and all marks are cleared.
//  2. If the heap is fragmented, the blocks with the most holes become candidates,
//     as many as the free blocks can take.
//  3. The trace marks each object and its lines. One in a candidate is copied
//     instead, unless it is pinned or the room has run out.
//  4. References are processed.
//  5. The sweep turns each block's line marks into its holes, and frees the blocks
//     that have no mark.
//
// In sticky-immix the marks stay, so an unmarked object is young. A young collection
// is steps 3 to 5 from the roots and the log, for the lines that have been handed
// out since the last collection. They are all candidates if their survivors are
// expected to fit the free blocks. Whatever survives is old.
//
// Invariants:
//
//   - Each line is free, fresh (handed out since the last collection) or marked.
//     A stretch of fresh lines can be walked; marked lines only by the mark bits.
//   - In sticky-immix, a marked object has object.Unlogged unless it is in the log,
//     and each of its slots that points to a young object is covered by the log.
//
// A block belongs to the one thread that has taken it, and the lists of blocks have
// a lock. The log is atomic. All other state changes only in pauses.
package immix
