//go:build !linux

package farmtest

import "syscall"

func processAttributes([]string) *syscall.SysProcAttr { return nil }

func mountSmallDisk() error { return nil }
