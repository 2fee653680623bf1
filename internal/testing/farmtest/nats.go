package farmtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// NATS is a stand-alone NATS server with JetStream.
type NATS struct {
	*Process
	URL string
	dir string
}

// StartNATS starts a server, with more lines for its configuration file.
func StartNATS(t testing.TB, config string) *NATS {
	t.Helper()
	address, dir := freeAddress(t), t.TempDir()
	n := &NATS{URL: "nats://" + address, dir: filepath.Join(dir, "data")}
	path := filepath.Join(dir, "nats.conf")
	Check(t, os.WriteFile(path, fmt.Appendf(nil, "listen: %q\njetstream { store_dir: %q }\n%s\n", address, n.dir, config), 0o600))
	n.Process = newProcess(t, "nats", roleNATS, path).Start()
	return n
}

// Wipe kills the server and removes all of its data.
func (n *NATS) Wipe() {
	n.Kill()
	Check(n.t, os.RemoveAll(n.dir))
}

// StartCluster starts three servers, and returns them and the list of their URLs.
func StartCluster(t testing.TB) (nodes []*NATS, urls string) {
	t.Helper()
	routes := []string{freeAddress(t), freeAddress(t), freeAddress(t)}
	var all []string
	for i, route := range routes {
		node := StartNATS(t, fmt.Sprintf("server_name: n%d\ncluster { name: farm, listen: %q, routes: [\"nats://%s\"] }",
			i, route, strings.Join(routes, `", "nats://`)))
		nodes, all = append(nodes, node), append(all, node.URL)
	}
	return nodes, strings.Join(all, ",")
}
