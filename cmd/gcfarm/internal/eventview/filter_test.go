package eventview

import (
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
)

// selected returns the indexes of the events that a query selects.
func selected(t *testing.T, q Query, events []gcengine.Event) (numbers []uint64, fate string) {
	f := NewFilter(q)
	for i, e := range events {
		e.Number = uint64(i)
		if err := f.Pass(e, func(e gcengine.Event) error { numbers = append(numbers, e.Number); return nil }); err != nil {
			t.Fatal(err)
		}
	}
	return numbers, f.Fate()
}

func TestCollectionFilter(t *testing.T) {
	var events []gcengine.Event
	for _, word := range strings.Fields(`round thread-start
		stop-requested stopped collection-start:1 phase collection-end:1 collection-start:2 phase collection-end:2 pause resumed allocate
		collection-start:3 stop-requested stopped pause concurrent collection-end:3
		stop-requested stopped inspection round`) {
		kind, number, numbered := strings.Cut(word, ":")
		if events = append(events, gcengine.Event{Kind: kind}); numbered {
			events[len(events)-1].Collection = int64(number[0] - '0')
		}
	}
	for collection, want := range map[int64][]uint64{
		1: {2, 3, 4, 5, 6, 10, 11}, 2: {2, 3, 7, 8, 9, 10, 11}, 3: {13, 14, 15, 16, 17, 18}, 4: nil,
	} {
		if got, _ := selected(t, Query{Collection: collection}, events); !slices.Equal(got, want) {
			t.Errorf("collection %d: got %v, want %v", collection, got, want)
		}
	}
	if got, _ := selected(t, Query{Collection: 2, Kinds: []string{"phase", "pause"}}, events); !slices.Equal(got, []uint64{8, 10}) {
		t.Errorf("phases and pauses of collection 2: got %v", got)
	}
}

func TestObjectFilters(t *testing.T) {
	events := []gcengine.Event{
		{Kind: "allocate", Address: 0x100, Bytes: 32},
		{Kind: "allocate", Address: 0x120, Bytes: 32},
		{Kind: "copy", Address: 0x120, Target: 0x800, Bytes: 32},
		{Kind: "copy", Address: 0x100, Target: 0x820, Bytes: 32},
		{Kind: "allocate", Address: 0x100, Bytes: 64},
		{Kind: "pin", Address: 0x820, Bytes: 32},
		{Kind: "copy", Address: 0x820, Target: 0x810, Bytes: 32},
		{Kind: "cleared", Address: 0x900, Target: 0x810},
		{Kind: "allocate", Address: 0x808, Bytes: 16},
		{Kind: "copy", Address: 0x810, Target: 0x500, Bytes: 32},
		{Kind: "round"},
		{Kind: "pin", Address: 0x100, Bytes: 64},
	}
	for _, c := range []struct {
		query Query
		want  []uint64
		fate  string
	}{
		{Query{Address: 0x11f}, []uint64{0, 3, 4, 11}, ""},
		{Query{Address: 0x810}, []uint64{2, 6, 7, 8, 9}, ""},
		{Query{Follow: 0x108}, []uint64{0, 3, 5, 6, 7}, "last at 0x810 (moves: 2); it had died by record 8"},
		{Query{Follow: 0x108, Kinds: []string{"copy"}}, []uint64{3, 6}, "moves: 2"},
		{Query{Follow: 0x100, FollowFrom: 4}, []uint64{4}, "its round ended"},
		{Query{Follow: 0x800}, []uint64{2}, "died by record 6"},
		{Query{Follow: 0x9999}, nil, "no object was"},
	} {
		if got, fate := selected(t, c.query, events); !slices.Equal(got, c.want) || !strings.Contains(fate, c.fate) {
			t.Errorf("%+v: got %v and %q, want %v and %q", c.query, got, fate, c.want, c.fate)
		}
	}
}

func TestSummaryLeavesOutPausesThatStopNoMutator(t *testing.T) {
	var s Summary
	for _, e := range []gcengine.Event{
		{Kind: "round"}, {Kind: "thread-start", Thread: 1}, {Kind: "pause", At: 1, Duration: 1}, {Kind: "inspection", At: 3, Duration: 2},
		{Kind: "thread-end", Thread: 1, At: 10}, {Kind: "pause", At: 9, Duration: 4}, {Kind: "pause", At: 20, Duration: 8},
	} {
		s.Add(e)
	}
	if want := (Round{Records: 7, Pauses: 2, PauseTotal: 5, LongestPause: 4}); len(s.Rounds) != 1 || s.Rounds[0] != want {
		t.Errorf("got %+v, want %+v", s.Rounds, want)
	}
}
