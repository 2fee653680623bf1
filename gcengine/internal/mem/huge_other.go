//go:build !linux

package mem

func advise([]byte, Pages) {}

func populate([]byte) {}
