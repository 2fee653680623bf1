package farmtest

import (
	"os"
	"slices"
	"strings"
	"syscall"
)

// smallDiskVariable names a folder on which a process mounts a small file system
// that only it can see.
const smallDiskVariable = "FARMTEST_SMALL_DISK"

// firstProcessVariable makes a process number 1 in a namespace, as in a container.
const firstProcessVariable = "FARMTEST_FIRST_PROCESS"

func processAttributes(env []string) *syscall.SysProcAttr {
	// Not even a test binary that is killed leaves a server behind.
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	for variable, flag := range map[string]uintptr{smallDiskVariable: syscall.CLONE_NEWNS, firstProcessVariable: syscall.CLONE_NEWPID} {
		if slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, variable+"=") }) {
			attributes.Cloneflags |= syscall.CLONE_NEWUSER | flag
		}
	}
	if attributes.Cloneflags != 0 {
		attributes.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	return attributes
}

func mountSmallDisk() error {
	if dir := os.Getenv(smallDiskVariable); dir != "" {
		return os.NewSyscallError("mount", syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=24m"))
	}
	return nil
}
