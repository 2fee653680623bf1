// Package runtimes runs trials on real runtimes: the JVM, Mono and Go.
//
// A Host is what one machine may run: its default runtimes, and the
// runtimes and programs of its programs file. Only the Host holds paths and
// commands. A trial's Spec picks among them by name, and its options and
// parameters reach a command line only after a table has reduced them to
// numbers or listed words, so a sweep can never make a worker run anything else.
//
// A trial goes through these steps:
//
//  1. The spec is checked, and a portable workload is compiled if no earlier
//     trial has left it in the cache.
//  2. The runtime's adapter turns heap, CPUs and options into flags and variables,
//     and makes sure that the options would take effect.
//  3. After its setup, the command runs as a child, and inherits this process's
//     CPUs. Its output is followed for the lines that start and end a round, and
//     its processes are sampled. A service is awaited, driven once for each round,
//     and stopped.
//  4. The adapter finds the process that did the work, checks that it ran as asked,
//     and reads its log. What fell within the last round becomes the record.
package runtimes
