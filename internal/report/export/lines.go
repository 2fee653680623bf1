package export

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/gcfarm/gcfarm/internal/textfile"
	"github.com/gcfarm/gcfarm/store/trial"
)

// ErrNotRecord marks a line that does not hold a trial record.
var ErrNotRecord = errors.New("not a trial record")

const maxLineBytes = 256 << 20

// ReadLines streams the records of a JSON Lines text. Blank lines are skipped,
// and an error ends the sequence.
func ReadLines(r io.Reader) iter.Seq2[trial.Record, error] {
	return func(yield func(trial.Record, error) bool) {
		lines := bufio.NewScanner(textfile.NewReader(r))
		lines.Buffer(make([]byte, 64<<10), maxLineBytes)
		for number := 1; lines.Scan(); number++ {
			if len(bytes.TrimSpace(lines.Bytes())) == 0 {
				continue
			}
			var record trial.Record
			err := json.Unmarshal(lines.Bytes(), &record)
			if err == nil && record.Status == "" {
				err = errors.New(`it has no "status"`)
			}
			if err != nil && lines.Err() != nil {
				break // the line was cut short by the failed read
			}
			if err != nil {
				yield(trial.Record{}, fmt.Errorf("line %d: %w: %w", number, ErrNotRecord, err))
				return
			}
			if !yield(record, nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(trial.Record{}, err)
		}
	}
}
