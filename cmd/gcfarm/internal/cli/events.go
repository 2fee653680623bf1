package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/eventview"
	"github.com/gcfarm/gcfarm/gcengine"
)

type eventsFlags struct {
	format, address, follow string
	kinds                   []string
	round, collection       int64
	summary                 bool
}

func newEventsCommand() *cobra.Command {
	var flags eventsFlags
	cmd := &cobra.Command{
		Use:     "events FILE...",
		GroupID: groupAnalyse,
		Short:   "Print or convert an event log of the engine",
		Long: `Events reads a log that run --events or a sweep wrote. Several files are the
parts of one rotated log, in any order; its name without a number finds them
too. - is standard input. An event is shown if it meets all the filters given.

A log holds the warm-up rounds, and last the measured one. --address and
--follow need a log written with --option event-level=object.`,
		Example: `  gcfarm run --collector semispace --workload splay --events splay.events
  gcfarm events splay.events --summary
  gcfarm events splay.events --round 2 --collection 3
  gcfarm events splay.events --format perfetto > trace.json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usageErrorf("name an event log, or - for standard input")
			}
			return nil
		},
		RunE: flags.run,
	}
	f := cmd.Flags()
	f.StringVar(&flags.format, "format", "text", "`FORMAT` of the output: text, json (a line for each event) or perfetto")
	f.StringSliceVar(&flags.kinds, "kind", nil, "show only events of this `KIND`, such as pause; may be repeated")
	f.Int64Var(&flags.round, "round", 0, "show only round `N`, counted from 1")
	f.Int64Var(&flags.collection, "collection", 0, "show only collection `N` of each round, with its pauses")
	f.StringVar(&flags.address, "address", "", "show only the events of the objects that `ADDRESS` points into")
	f.StringVar(&flags.follow, "follow", "", "follow the first object at `ADDRESS[@RECORD]` across its moves")
	f.BoolVar(&flags.summary, "summary", false, "print the totals of each round instead")
	for _, filter := range []string{"kind", "collection", "address", "follow"} {
		cmd.MarkFlagsMutuallyExclusive("summary", filter)
	}
	// These fail only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{"text", "json", "perfetto"}, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions(eventview.Kinds(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (f *eventsFlags) query(cmd *cobra.Command) (q eventview.Query, err error) {
	q = eventview.Query{Kinds: f.kinds, Round: f.round, Collection: f.collection}
	given := cmd.Flags().Changed
	for _, kind := range f.kinds {
		if !slices.Contains(eventview.Kinds(), kind) {
			return q, fmt.Errorf("unknown kind %q; the valid ones are %s", kind, strings.Join(eventview.Kinds(), ", "))
		}
	}
	if given("round") && f.round < 1 || given("collection") && f.collection < 1 {
		return q, errors.New("rounds and collections are counted from 1")
	}
	if given("address") {
		if q.Address, err = parseHeapAddress("address", f.address); err != nil {
			return q, err
		}
	}
	if given("follow") {
		address, record, hasRecord := strings.Cut(f.follow, "@")
		if q.FollowFrom, err = strconv.ParseUint(record, 10, 64); hasRecord && err != nil {
			return q, fmt.Errorf("--follow: %q is not the number of a record", record)
		}
		q.Follow, err = parseHeapAddress("follow", address)
	}
	return q, err
}

func parseHeapAddress(flag, text string) (uint64, error) {
	address, err := strconv.ParseUint(text, 0, 64)
	if err != nil || address == 0 {
		return 0, fmt.Errorf("--%s: %q is not an address such as 0x20040", flag, text)
	}
	return address, nil
}

func (f *eventsFlags) run(cmd *cobra.Command, names []string) error {
	query, err := f.query(cmd)
	if err != nil {
		return usageError(err)
	}
	writer, err := eventview.NewWriter(f.format, cmd.OutOrStdout())
	if err != nil {
		return usageError(err)
	}
	if f.summary && f.format == "perfetto" {
		return usageErrorf("--summary prints text or json, not perfetto")
	}
	log, err := eventview.Open(names, cmd.InOrStdin())
	if err != nil {
		return usageError(err)
	}
	defer log.Close()
	if (query.Address != 0 || query.Follow != 0) && log.LacksObjects() {
		return usageErrorf("%s holds no events of objects; write it with --option event-level=object", names[0])
	}
	if f.summary {
		err = f.summarize(cmd.Context(), log, cmd.OutOrStdout())
	} else {
		err = printEvents(cmd.Context(), log, eventview.NewFilter(query), writer)
	}
	for _, note := range log.Notes {
		fmt.Fprintln(cmd.ErrOrStderr(), "note:", plain(note))
	}
	return err
}

// printEvents completes its output even if the log turns out to be damaged.
func printEvents(ctx context.Context, log *eventview.Log, filter *eventview.Filter, writer eventview.Writer) error {
	var writeErr error
	read, written := false, false
	write := func(e gcengine.Event) error {
		written = true
		return writer.Write(e)
	}
	readErr := log.Each(func(e gcengine.Event) error {
		writer.Observe(e)
		read, writeErr = true, cmp.Or(filter.Pass(e, write), ctx.Err())
		return writeErr
	})
	if err := cmp.Or(writeErr, writer.Close()); err != nil {
		return err
	} else if readErr != nil {
		return usageError(readErr)
	}
	if fate := filter.Fate(); fate != "" {
		log.Notes = append(log.Notes, fate)
	} else if read && !written {
		log.Notes = append(log.Notes, "no event meets the filters")
	}
	return nil
}

func (f *eventsFlags) summarize(ctx context.Context, log *eventview.Log, out io.Writer) error {
	var summary eventview.Summary
	err := log.Each(func(e gcengine.Event) error {
		if f.round == 0 || e.Round == f.round {
			summary.Add(e)
		}
		return ctx.Err()
	})
	if err != nil {
		return usageError(err)
	}
	if f.format == "json" {
		for _, round := range summary.Rounds {
			if err := printJSON(out, round); err != nil {
				return err
			}
		}
		return nil
	}
	table := newTable(out)
	fmt.Fprintln(table, "ROUND\tCOLLECTOR\tHEAP\tRECORDS\tCOLLECTIONS\tPAUSES\tPAUSE TOTAL\tLONGEST\tSTALLS\tSTALL TOTAL")
	for _, r := range summary.Rounds {
		fmt.Fprintf(table, "%d\t%s\t%s\t%d\t%d\t%d\t%s\t%s\t%d\t%s\n", r.Round, plain(r.Collector), gcengine.FormatSize(r.HeapBytes),
			r.Records, r.Collections, r.Pauses, r.PauseTotal, r.LongestPause, r.Stalls, r.StallTotal)
	}
	return table.Flush()
}
