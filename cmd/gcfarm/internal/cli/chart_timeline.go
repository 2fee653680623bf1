package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/internal/report/chart"
)

// timelineKind is the kind of chart that draws a log, and not a sweep.
const timelineKind = "timeline"

// timelineFigures draws what a log shows over time.
func timelineFigures(cmd *cobra.Command, paths []string) ([]*chart.Figure, error) {
	for _, name := range []string{"where", "metric", "x"} {
		if cmd.Flags().Changed(name) {
			return nil, usageErrorf("--kind timeline draws one log, and takes no --%s", name)
		}
	}
	runs, err := readLogs(cmd, cmd.InOrStdin(), paths, false)
	if errors.Is(err, gclog.ErrRecords) {
		return nil, usageErrorf("--kind timeline draws a GC log, and %s holds trial records; a trial's timeline is on its page", paths[0])
	} else if err != nil {
		return nil, err
	}
	r := &runs[0].Record
	timeline := chart.Timeline(r)
	if timeline == nil {
		reason := "the log has no collections"
		for _, w := range r.Warnings {
			if w.Code == "no-timestamps" {
				reason = w.Message
			}
		}
		return nil, fmt.Errorf("nothing to draw: %s", reason)
	}
	for _, w := range r.Warnings {
		if w.Code != "whole-log" && w.Code != "no-time-to-safepoint" {
			timeline.Notes = append(timeline.Notes, w.Message)
		}
	}
	figures := []*chart.Figure{timeline, chart.AfterCollection(r), chart.PausesByCause(r)}
	return slices.DeleteFunc(figures, func(f *chart.Figure) bool { return f == nil }), nil
}
