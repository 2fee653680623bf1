//go:build cluster && linux

package k8s_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"testing"
)

// apiServer is a kube-apiserver with its etcd, on loopback.
type apiServer struct{ kubeconfig, cache string }

func startAPIServer(t *testing.T) *apiServer {
	t.Helper()
	dir, token := t.TempDir(), rand.Text()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	keyFile := writeFile(t, dir, "accounts.key", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	ports := freePorts(t, 3)
	etcd, peer := fmt.Sprintf("http://127.0.0.1:%d", ports[0]), fmt.Sprintf("http://127.0.0.1:%d", ports[1])
	start(t, "etcd", "etcd", "--data-dir="+dir+"/etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	start(t, "kube-apiserver", "kube-apiserver", "--etcd-servers="+etcd, "--cert-dir="+dir,
		"--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", ports[2]),
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=198.51.100.0/24",
		"--token-auth-file="+writeFile(t, dir, "tokens.csv", token+",admin,admin,system:masters\n"),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile)

	api := &apiServer{cache: filepath.Join(dir, "cache"), kubeconfig: writeFile(t, dir, "kubeconfig", fmt.Sprintf(`
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://127.0.0.1:%d", certificate-authority: apiserver.crt}}]
users: [{name: test, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: test, namespace: gcfarm}}]
current-context: test
`, ports[2], token))}
	waitFor(t, "the API server", func() error {
		_, err := api.kubectl("", "get", "--raw=/readyz")
		return err
	})
	return api
}

func freePorts(t *testing.T, n int) []int {
	t.Helper()
	var ports []int
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

func (a *apiServer) command(args []string) []string {
	return append([]string{"kubectl", "--kubeconfig", a.kubeconfig, "--cache-dir", a.cache}, args...)
}

func (a *apiServer) kubectl(stdin string, args ...string) (string, error) {
	return run(stdin, a.command(args)...)
}

func (a *apiServer) must(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	return mustRun(t, stdin, a.command(args)...)
}

// objects returns what the API server holds, with its defaults filled in.
func (a *apiServer) objects(t *testing.T) []object {
	t.Helper()
	var list struct{ Items []object }
	decode(t, a.must(t, "", "get", "statefulset,deployment,configmap,service,secret", "-o", "json"), &list)
	return list.Items
}

// object holds the fields that these tests read, of all those kinds.
type object struct {
	Kind     string
	Metadata metadata
	Data     map[string]string
	Spec     struct {
		Replicas    int
		ServiceName string
		// Selector is a service's labels, and something else in other kinds.
		Selector json.RawMessage
		Template *struct {
			Metadata metadata
			Spec     json.RawMessage
		}
		VolumeClaimTemplates []struct{ Metadata metadata }
	}
}

type metadata struct {
	Name   string
	Labels map[string]string
}

type podSpec struct {
	SecurityContext struct{ RunAsUser, RunAsGroup int }
	Containers      []container
	Volumes         []struct {
		Name      string
		ConfigMap struct{ Name string }
	}
}

type container struct {
	Image string
	Args  []string
	Env   []struct {
		Name, Value string
		ValueFrom   struct {
			FieldRef     struct{ FieldPath string }
			SecretKeyRef struct{ Name, Key string }
		}
	}
	Ports []struct {
		Name          string
		ContainerPort int
	}
	VolumeMounts                                []struct{ Name, MountPath string }
	Resources                                   struct{ Limits map[string]string }
	StartupProbe, ReadinessProbe, LivenessProbe *struct{ HTTPGet struct{ Path, Port string } }
}

func (o object) pod(t *testing.T) podSpec {
	t.Helper()
	var spec podSpec
	decode(t, string(o.Spec.Template.Spec), &spec)
	return spec
}
