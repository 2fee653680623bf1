// Package coordinator takes sweeps in, sends their trials to workers, and stores
// the results. Its promise: an accepted sweep ends with exactly one result for
// each trial, and a stored result is never lost.
//
// The store is the truth, and memory and NATS are caches of it:
//
//  1. Submit commits a sweep and its cells before it returns.
//  2. Every change of state is one transaction, which ends by dispatching as many
//     trials as the queues have room for. A dispatched trial is a task in the
//     store first, and a message in NATS afterwards. If the commit fails, memory
//     is loaded anew from the store.
//  3. A worker holds a job's message as a lease, and its heartbeats name the
//     trial. A job that is delivered again runs only if the coordinator grants
//     the claim, which is where attempts are counted.
//  4. Results are committed in batches and acknowledged afterwards. A result is
//     stored only while its task exists, and removes it, so the first one stands.
//  5. Recovery compares the tasks with NATS, and dispatches again what is neither
//     queued nor running nor on its way back.
package coordinator
