package coordinator

import (
	"fmt"
	"slices"

	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

// A ballot counts the checksums that good trials gave for one piece of work.
type ballot struct {
	work  string
	votes map[string]int
}

func (b ballot) disputed() bool { return len(b.votes) > 1 }

// winner returns the checksum that more trials gave than any other, or "".
func (b ballot) winner() (checksum string) {
	most := 0
	for candidate, n := range b.votes {
		if n == most {
			checksum = ""
		} else if n > most {
			checksum, most = candidate, n
		}
	}
	return checksum
}

func (r *run) vote(i int, checksum string) {
	if checksum == "" {
		return
	}
	b := &r.ballots[i]
	if b.votes == nil {
		b.votes = map[string]int{}
	}
	if b.votes[checksum]++; b.disputed() {
		r.Warnings = addWarning(r.Warnings, "checksums-disagree", fmt.Sprintf("trials of %s gave different checksums", b.work))
	}
}

// judgeChecksums marks the trials that disagree with the majority, which is
// known only at the end. In a tie nothing shows who is right, so none is trusted.
func (r *run) judgeChecksums(ch *change) error {
	if !slices.ContainsFunc(r.ballots, ballot.disputed) {
		return nil
	}
	winners := make([]string, len(r.ballots))
	for i, b := range r.ballots {
		winners[i] = b.winner()
	}
	wrong := map[tables.Key]string{}
	err := ch.EachBrief(r.ID, func(k tables.Key, record *trial.Record) error {
		i := r.cells[k.Cell].ballot
		switch b, winner := r.ballots[i], winners[i]; {
		case record.Status != trial.OK || record.Checksum == "" || record.Checksum == winner:
		case winner == "":
			wrong[k] = fmt.Sprintf("checksum %s is one of %d that trials of %s gave, and none has a majority", record.Checksum, len(b.votes), b.work)
		default:
			wrong[k] = fmt.Sprintf("checksum %s differs from %s, which %d trials of %s gave", record.Checksum, winner, b.votes[winner], b.work)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for k, reason := range wrong {
		if err := ch.Amend(k, func(record *trial.Record) { record.Status, record.Error = trial.WrongChecksum, reason }); err != nil {
			return err
		}
	}
	r.Statuses[trial.WrongChecksum] += len(wrong)
	if r.Statuses[trial.OK] -= len(wrong); r.Statuses[trial.OK] == 0 {
		delete(r.Statuses, trial.OK)
	}
	return nil
}
