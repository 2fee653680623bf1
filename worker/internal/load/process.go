package load

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"

	"github.com/gcfarm/gcfarm/worker/internal/machine"
)

// argument is the only one of an executable that is to generate load.
const argument = "internal-load"

// Command returns this executable as the driver of one round. It prints the
// round's two markers, the second with a Result.
func Command(plan Plan) (*exec.Cmd, error) {
	path, err := machine.OwnExecutable()
	if err != nil {
		return nil, err
	}
	// Headers may hold secrets, which arguments would show to every user.
	message, err := json.Marshal(plan)
	return &exec.Cmd{Path: path, Args: []string{"gcfarm", argument}, Stdin: bytes.NewReader(message)}, err
}

// Any executable that can run a trial can generate its load, with no hook in main.
func init() {
	if len(os.Args) != 2 || os.Args[1] != argument {
		return
	}
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, "gcfarm:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve() error {
	var plan Plan
	if err := json.NewDecoder(os.Stdin).Decode(&plan); err != nil {
		return fmt.Errorf("%s is for workers only: %w", argument, err)
	}
	// The schedule holds one processor while it sleeps in the kernel.
	runtime.GOMAXPROCS(runtime.NumCPU() + 1)
	// The generator's own collections delay requests, so it has few.
	debug.SetGCPercent(1000)
	fmt.Println(`{"gcfarm":"start"}`)
	return json.NewEncoder(os.Stdout).Encode(struct {
		Event string `json:"gcfarm"`
		Result
	}{"end", Run(plan)})
}
