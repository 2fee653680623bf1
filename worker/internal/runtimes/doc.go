// Package runtimes runs trials on real runtimes: the JVM, Mono and Go.
//
// A Host is what one machine may run: the runtimes on its PATH, and the
// runtimes and programs of its programs file. Only the Host holds paths and
// commands. A trial's Spec picks among them by name, and its options and
// parameters reach a command line only after a table has reduced them to
// numbers or listed words, so a sweep can never make a worker run anything else.
//
// A trial goes through these steps:
//
//  1. The spec is checked, and a portable workload is compiled if no earlier
//     trial has left it in the cache.
//  2. The runtime's adapter turns heap, CPUs and options into a command.
//  3. The command runs as a child, and inherits this process's CPUs. Its output
//     is followed for the lines that start and end a round. A service is
//     awaited, driven once for each round, and stopped.
//  4. The adapter reads the runtime's log, and what fell within the last round
//     becomes the record.
package runtimes
