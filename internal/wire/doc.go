// Package wire is where coordinator, workers and clients meet: the messages and
// subjects on NATS, and the views that the HTTP API returns.
package wire
