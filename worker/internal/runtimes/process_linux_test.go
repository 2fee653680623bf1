package runtimes

import (
	"os/exec"
	"testing"
)

func TestALineThatIsReadLateWasWrittenBeforeTheEnd(t *testing.T) {
	exited := make(chan struct{})
	var at, writtenBy int64
	p, err := startProcess(exec.Command("/bin/sh", "-c", "echo first; echo second"), nil, nil, func(_ []byte, read, written int64) bool {
		<-exited
		at, writtenBy = read, written
		return true
	}, func() { close(exited) })
	if err != nil {
		t.Fatal(err)
	}
	if <-p.done; at <= p.ended || writtenBy != p.ended {
		t.Errorf("it ended at %d, and its last line was read at %d and written by %d", p.ended, at, writtenBy)
	}
}
