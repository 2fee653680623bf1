// Package tune searches for the best configuration of a program, and proves it. It
// runs nothing: [Plan.Next] is a pure, seeded function from the records so far to
// the next cells, and [Judge] one from the records to the answer.
//
//  1. Probe. The baseline runs alone, in a larger heap if it must. That gives the
//     price of a trial, the live set and a diagnosis.
//  2. Race. Each round is one interleaved sweep of the leaders and of new cells
//     drawn near them; a cell that falls behind is not run again. The first round
//     has each collector's defaults and the diagnosis's remedies. A heap or CPU
//     count that is to be minimised is bisected.
//  3. Simplify. The leader runs beside itself without each of its options, and
//     loses those that make no measurable difference.
//  4. Prove. The finalist and the baseline take turns for a number of repeats that
//     is fixed beforehand.
//
// Steps 2 and 3 rank cells by a model that pools all trials, since one trial says
// little. The model only chooses what to run. Every figure of the answer comes from
// step 4, so a wrong model costs gain and never truth.
package tune
