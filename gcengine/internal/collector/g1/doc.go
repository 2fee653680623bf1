// Package g1 is a generational collector over equal regions, which sizes its
// pauses to meet a goal.
//
//  1. Mutators allocate in eden regions. An object of half a region or more is
//     humongous: it gets regions of its own, and never moves.
//  2. A store into an old object logs its card. Refinement scans logged cards
//     beside the mutators, and adds them to the remembered sets of the regions
//     that they point into.
//  3. A young pause evacuates eden and survivor regions, from the roots, the
//     logged cards and their remembered sets. An object that is pinned or finds
//     no room stays, and so does its region. While nearly all survives, most pauses
//     skip this, and make the young regions old as they are.
//  4. Once old regions pass a threshold, a young pause ends by taking a snapshot:
//     the old regions of that moment are marked concurrently, from the roots and
//     the survivor regions. Mutators report the references that they overwrite.
//  5. A remark pause ends marking, processes references, and frees the regions
//     with nothing live. Dead objects and dead cards are then scrubbed
//     concurrently, and a cleanup pause ranks the regions by what they would gain.
//  6. Mixed pauses are young pauses that also evacuate the best of those.
//  7. If the heap fills during a cycle, a young pause finishes it. If all that
//     leaves no room, a full pause compacts the whole heap.
//
// These hold whenever a pause begins or ends:
//
//   - A slot of an old or humongous object that points into another region has
//     its card in that region's remembered set, or in a log.
//   - Every object that can be found by walking has valid slots. Between remark
//     and its scrubbing a region is walked by its marks, which skips the dead.
//   - Only regions of the snapshot have marks. No object enters or leaves them
//     during a cycle, so pauses never disturb the marker; all others count as live.
//
// Old regions are filled only in pauses, so refinement never parses memory that
// is being allocated into. Pauses own everything. Between them, regions.mu guards
// the taking of regions, and collector.scrubbing keeps refinement away from what
// is being scrubbed.
package g1
