// Package wire is where the coordinator and its workers meet: the messages and
// subjects on NATS.
package wire
