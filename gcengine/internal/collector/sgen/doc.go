// Package sgen is a generational collector after the design of Mono's SGen: a
// copying nursery that tolerates pinned objects, in front of one of three old
// spaces and a large-object space. All of them take their memory from one pool
// of pages.
//
// A minor collection, in a pause:
//
//  1. Pins and ambiguous words are resolved to nursery objects, which stay.
//  2. All else that the roots, the strong toggles and the remembered set reach
//     is promoted. An object for which there is no room stays too.
//  3. References are processed, with the bridge after the first ephemerons.
//  4. The blocks without a staying object are freed. The gaps in the others
//     become fragments, which mutators fill first.
//
// A major collection is the same trace over the whole heap, with no remembered
// set. It marks the old objects in place, except those that the old space wants
// evacuated, and ends with a sweep.
//
// A concurrent major collection marks the old objects by incremental update:
//
//  1. At the end of a minor pause, the roots are marked.
//  2. A daemon marks on. The write barrier notes stores into old objects in the
//     mod-union table, and minor collections hand over what they promote.
//     The weak barrier hands over the referents that are read.
//  3. The daemon precleans that table and the discovered references.
//  4. The finishing pause is a minor collection, a rescan of the roots, the
//     nursery and the table, reference processing, and the sweep.
//
// Invariants:
//
//   - Each old slot that points into the nursery is in the remembered set,
//     unless its target is cemented.
//   - While marking, each marked and scanned object that points to an unmarked
//     old one lies on a dirty card of the mod-union table.
//   - Old objects move only in a major pause, never while the daemon marks.
//
// Mutators touch the nursery and the large-object space under their locks, and
// the tables through atomics. All other state changes only in pauses, which the
// daemon sits out like any mutator.
package sgen
