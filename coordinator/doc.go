// Package coordinator takes sweeps in, sends their trials to workers, and stores
// the results. Its promise: an accepted sweep ends with exactly one result for
// each trial, and a stored result is never lost.
//
// Start a coordinator on an open store, and give it to package dashboard, whose
// HTTP API submits sweeps and reads their results. Workers find it through NATS.
package coordinator
