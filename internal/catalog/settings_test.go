package catalog

import (
	"strings"
	"testing"
)

func TestSettingsReadAsAPersonWritesThem(t *testing.T) {
	type options = map[string]string
	for want, c := range map[string]Choice{
		"-XX:+UseG1GC -Xms96m -Xmx96m": {Collector: "jvm/g1", HeapBytes: 97 * mib, Options: options{"NewRatio": "default"}},
		"-XX:+UseSerialGC -Xms1g -Xmx1g -XX:+AlwaysPreTouch -XX:NewSize=1536k -Xss1m": {
			Collector: "jvm/serial", HeapBytes: gib, FlagSet: []string{"-Xss1m"},
			Options: options{"NewSize": "1536KiB", "AlwaysPreTouch": "true", FlagsOption: "small"},
		},
		"-XX:+UnlockExperimentalVMOptions -XX:+UseG1GC -Xms8m -Xmx8m -XX:G1NewSizePercent=20": {
			Collector: "jvm/g1", HeapBytes: 8 * mib, Options: options{"G1NewSizePercent": "20"},
		},
		"-XX:+UnlockExperimentalVMOptions -XX:+UseZGC -Xms8m -Xmx8m": {Collector: "jvm/zgc", HeapBytes: 8 * mib, Version: "11.0.2"},
		"GOGC=100 GOMEMLIMIT=96MiB":                                  {Collector: "go/gc", HeapBytes: 96 * mib},
		"GOGC=off GOMEMLIMIT=1GiB GODEBUG=x=1": {
			Collector: "go/gc", HeapBytes: gib, Options: options{"GOGC": "off"}, FlagSet: []string{"GODEBUG=x=1"},
		},
		"MONO_GC_PARAMS=max-heap-size=64m,nursery-size=8m -O=all": {
			Collector: "mono/sgen", HeapBytes: 64*mib + 1, Options: options{"nursery-size": "8MiB"}, FlagSet: []string{"-O=all"},
		},
		"": {Collector: "g1", HeapBytes: gib},
	} {
		if s := c.Settings(); strings.Join(append(s.Env, s.Flags...), " ") != want {
			t.Errorf("%+v gives %+v, want %s", c, s, want)
		}
	}
}
