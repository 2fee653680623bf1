// Command mergepgo merges CPU profiles into one for profile-guided builds, on
// standard output. It drops what the compiler does not read, among it the paths
// of the machine that made them.
package main

import (
	"fmt"
	"log"
	"os"
	"path"

	"github.com/google/pprof/profile"
)

func main() {
	if err := merge(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func merge(files []string) error {
	var profiles []*profile.Profile
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		p, err := profile.ParseData(data)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		p.Mapping = nil
		for _, l := range p.Location {
			l.Mapping, l.Address = nil, 0
		}
		for _, f := range p.Function {
			f.Filename = path.Base(f.Filename)
		}
		profiles = append(profiles, p)
	}
	merged, err := profile.Merge(profiles)
	if err != nil {
		return err
	}
	return merged.Write(os.Stdout)
}
