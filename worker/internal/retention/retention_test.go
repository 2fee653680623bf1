package retention

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/store/trial"
)

func set(bytes int64, retainers ...string) gcengine.RetainerSet {
	return gcengine.RetainerSet{Retainers: retainers, Bytes: bytes, Objects: 1, Types: []gcengine.TypeShare{{Type: "T", Bytes: bytes, Objects: 1}}}
}

func TestSeriesIsBoundedAndKeepsWhatMatters(t *testing.T) {
	const n, peak = 1000, 501
	censuses := make([]gcengine.Census, n)
	for i := range censuses {
		censuses[i].At = time.Duration(i + 7)
	}
	for i := range 100 {
		censuses[peak].Sets = append(censuses[peak].Sets, set(8, fmt.Sprint(i)))
	}
	series := Series(censuses, func(offset time.Duration) int64 { return int64(offset) - 7 })
	i := slices.IndexFunc(series, func(c trial.Census) bool { return c.AtNS == peak })
	if len(series) > maxCensuses+2 || series[0].AtNS != 0 || series[len(series)-1].AtNS != n-1 || i < 0 {
		t.Fatalf("the series is %v", series)
	}
	if rest := series[i].Sets[maxSets:]; len(rest) != 1 || rest[0].Retainers[0] != other || rest[0].Bytes != 8*(100-maxSets) || rest[0].Objects != 100-maxSets {
		t.Errorf("the smaller sets are %v", rest)
	}
	if Series(nil, nil) != nil {
		t.Error("no censuses gave a series")
	}
}

func saveAndParse(t *testing.T, censuses []gcengine.Census) *profile.Profile {
	path := filepath.Join(t.TempDir(), "profile")
	if err := SaveProfile(path, censuses); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	p, err := profile.ParseData(data)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestProfileHoldsTheLargestCensus(t *testing.T) {
	p := saveAndParse(t, []gcengine.Census{
		{Sets: []gcengine.RetainerSet{set(64, "early")}},
		{Sets: []gcengine.RetainerSet{set(56, "a"), set(16, "a", "b")}},
		{Sets: []gcengine.RetainerSet{set(8, "late")}},
	})
	var got []string
	for _, sample := range p.Sample {
		text := fmt.Sprint(sample.Value, sample.Label["type"])
		for _, location := range sample.Location {
			text += " <" + location.Line[0].Function.Name
		}
		got = append(got, text)
	}
	if want := []string{"[1 56] [T] <a", "[1 16] [T] <a + b <a <b"}; !slices.Equal(got, want) {
		t.Errorf("the samples are %q, want %q", got, want)
	}
}
