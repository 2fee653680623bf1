package gclog

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gcfarm/gcfarm/store/trial"
)

func isRecording(contents *bufio.Reader) bool {
	head, _ := contents.Peek(4) // A short file is none.
	return hasPrefix(head, "FLR\x00")
}

// importRecording has the JDK's jfr print a flight recording, and reads that.
func importRecording(ctx context.Context, contents io.Reader) (trial.Record, error) {
	tool, err := exec.LookPath("jfr")
	if home := os.Getenv("JAVA_HOME"); err != nil && home != "" {
		tool, err = exec.LookPath(filepath.Join(home, "bin", "jfr"))
	}
	if err != nil {
		return trial.Record{}, errors.New("it is a flight recording, which needs the jfr tool of JDK 11 or later; put that on the PATH, or set JAVA_HOME")
	}
	// jfr wants a file whose name ends in .jfr, and the recording may be neither.
	file, err := os.CreateTemp("", "gcfarm-*.jfr")
	if err != nil {
		return trial.Record{}, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = io.Copy(file, contents)
	if err = errors.Join(err, file.Close()); err != nil {
		return trial.Record{}, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := exec.CommandContext(ctx, tool, "print", "--json", "--stack-depth", "0", "--events", recordedEvents, file.Name())
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	printed, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return trial.Record{}, fmt.Errorf("running jfr: %w", err)
	}
	record, err := readRecording(printed)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		stop()
	}
	_, _ = io.Copy(io.Discard, printed) // Wait reports what matters.
	if failure := cmd.Wait(); failure != nil && ctx.Err() == nil {
		reason, _, _ := strings.Cut(strings.TrimSpace(complaint.String()), "\n")
		return trial.Record{}, fmt.Errorf("jfr cannot read the recording (%w): %s", failure, strings.ReplaceAll(reason, file.Name(), "it"))
	}
	return record, err
}
