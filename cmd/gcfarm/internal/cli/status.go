package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/shell"
	"github.com/gcfarm/gcfarm/store/trial"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status [SWEEP]",
		GroupID: groupRun,
		Short:   "Show how far a sweep has come, or list the sweeps",
		Long:    "Show how far a sweep has come and what it waits for. Without SWEEP, list the\nnewest sweeps. SWEEP is an ID, a unique prefix of one, latest, or an exported\n.jsonl file.",
		Args:    cobra.MaximumNArgs(1),
	}
	server := addServerFlags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	limit := cmd.Flags().Int("limit", 20, "list at most `N` sweeps")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return listSweeps(cmd, server, *limit, *asJSON)
		}
		source, err := server.openSweep(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		status, err := source.status(cmd.Context())
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), status)
		}
		return printStatus(cmd.OutOrStdout(), status)
	}
	return cmd
}

func listSweeps(cmd *cobra.Command, server *serverFlags, limit int, asJSON bool) error {
	if limit < 1 {
		return usageErrorf("--limit must be at least 1")
	}
	c, err := server.client()
	if err != nil {
		return err
	}
	sweeps, more, err := c.Sweeps(cmd.Context(), limit)
	if err != nil {
		return err
	}
	if why := c.Unready(cmd.Context()); why != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), plain(unreadyNote(why)))
	}
	switch {
	case asJSON:
		return printJSON(cmd.OutOrStdout(), sweeps)
	case len(sweeps) == 0:
		fmt.Fprintln(cmd.ErrOrStderr(), "No sweeps yet. Start one with 'gcfarm submit FILE'.")
		return nil
	}
	table := newTable(cmd.OutOrStdout())
	fmt.Fprintln(table, "ID\tSTATE\tTRIALS\tCREATED\tNAME")
	for _, s := range sweeps {
		state := string(s.State)
		if s.Stalled != "" {
			state += " (stalled)"
		} else if len(s.Waiting) > 0 {
			state += " (waiting)"
		}
		fmt.Fprintf(table, "%s\t%s\t%d/%d\t%s\t%s\n", plain(s.ID), plain(state), s.Finished-s.Statuses[trial.Cancelled], s.Total, formatMoment(s.CreatedAt), plain(s.Name))
	}
	if more {
		defer fmt.Fprintln(cmd.ErrOrStderr(), "There are older sweeps; raise --limit to see them.")
	}
	return table.Flush()
}

func printStatus(w io.Writer, s coordinator.SweepStatus) error {
	table := newTable(w)
	row := namedRows(table)
	row("sweep", s.ID)
	row("name", s.Name)
	row("labels", strings.Join(shell.Pairs(s.Labels), " "))
	row("state", string(s.State))
	row("hardware", strings.Join(s.Hardware, ", "))
	row("trials", describeProgress(s))
	row("results", describeStatuses(s.Statuses))
	row("created", formatMoment(s.CreatedAt))
	row("ended", formatMoment(s.EndedAt))
	for _, note := range sweepNotes(s) {
		row("note", note)
	}
	return table.Flush()
}

func describeProgress(s coordinator.SweepStatus) string {
	text := fmt.Sprintf("%d of %d finished", s.Finished-s.Statuses[trial.Cancelled], s.Total)
	if s.Running > 0 {
		text += fmt.Sprintf(", %d running", s.Running)
	}
	if left := timeLeft(s); left != "" {
		text += ", " + left
	}
	return text
}

func timeLeft(s coordinator.SweepStatus) string {
	if s.State != coordinator.Running || s.RemainingNS <= 0 {
		return ""
	}
	return fmt.Sprintf("about %s left", max(time.Duration(s.RemainingNS).Round(time.Second), time.Second))
}

// describeStatuses counts the trials by status, the commonest first.
func describeStatuses(counts map[trial.Status]int) string {
	var parts []string
	for _, status := range slices.SortedFunc(maps.Keys(counts), func(a, b trial.Status) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	}) {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return strings.Join(parts, ", ")
}

// sweepNotes says what holds a sweep up, and what is wrong with it.
func sweepNotes(s coordinator.SweepStatus) []string {
	var notes []string
	if s.Stalled != "" {
		notes = append(notes, unreadyNote(s.Stalled))
	}
	for _, warning := range s.Warnings {
		notes = append(notes, "warning: "+warning.Message)
	}
	for _, workload := range s.Probing {
		notes = append(notes, "finding the minimum heap of "+workload)
	}
	for _, wait := range s.Waiting {
		notes = append(notes, fmt.Sprintf("waiting for %s (%s)", wait.Reason, analysis.Plural(wait.Trials, "trial")))
	}
	return notes
}

func unreadyNote(why string) string { return "the farm cannot store results (" + why + ")" }

func formatMoment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}
