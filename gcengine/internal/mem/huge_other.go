//go:build !linux

package mem

func adviseHuge([]byte) {}

func populate([]byte) {}
