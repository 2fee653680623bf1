package gclog

import (
	"bufio"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

var logMiB = flag.Int64("log-mib", 1024, "size of the logs that BenchmarkImport reads")

// BenchmarkImport reads long logs from files. go-MiB is all the memory that the
// process has ever taken from the system.
func BenchmarkImport(b *testing.B) {
	for _, c := range []struct{ name, sample, lines string }{
		{"g1", "jdk25-g1", `GC\(|Safepoint`},
		{"zgc", "jdk25-z", `GC\(|Safepoint|Stall`},
		{"pauses-only", "jdk25-g1", `\[gc *\] GC\(`},
		{"go", "go", `^gc [2-9]`},
	} {
		b.Run(c.name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "gc.log")
			b.SetBytes(writeLongLog(b, path, keep(sample(b, c.sample), c.lines), *logMiB*mib))
			for b.Loop() {
				if _, err := Import(b.Context(), []string{path}, nil); err != nil {
					b.Fatal(err)
				}
			}
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			b.ReportMetric(float64(stats.Sys)/mib, "go-MiB")
		})
	}
}

// writeLongLog repeats a short run until the file has the size, moving its
// seconds and the numbers of its collections on each time.
func writeLongLog(b *testing.B, path, text string, size int64) int64 {
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	var pieces []string
	for _, piece := range strings.SplitAfter(regexp.MustCompile(`(?m)^\[|GC\(|^gc | @`).ReplaceAllString(text, "$0\x00"), "\x00") {
		pieces = append(pieces, strings.TrimSuffix(piece, "\x00"))
	}
	out := bufio.NewWriterSize(file, 1<<20)
	var written int64
	var digits []byte
	for round := int64(1); written < size; round++ {
		for i, piece := range pieces {
			if i > 0 {
				n, rest, _ := integer([]byte(piece[:3]))
				if piece = piece[3-len(rest):]; piece[0] == '.' {
					n += 2 * round
				} else {
					n += 100 * round
				}
				digits = strconv.AppendInt(digits[:0], n, 10)
				_, _ = out.Write(digits) // Flush reports any error.
			}
			_, _ = out.WriteString(piece)
			written += int64(len(digits) + len(piece))
		}
		digits = nil
	}
	if err := out.Flush(); err != nil {
		b.Fatal(err)
	}
	return written
}
