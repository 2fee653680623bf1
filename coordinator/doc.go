// Package coordinator takes sweeps in, sends their trials to workers, and stores
// the results. Its promise: an accepted sweep ends with exactly one result for
// each trial, and a stored result is never lost.
//
// Start a coordinator on an open store; workers find it through NATS. Submit,
// Follow and Trials take a sweep from its file to its records. Package dashboard
// serves the same over HTTP, and the names that only it needs say so: they are
// outside the promise of compatibility.
package coordinator
