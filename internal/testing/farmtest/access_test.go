package farmtest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/gcfarm/gcfarm/store/trial"
)

func writeFile(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	Check(t, os.WriteFile(path, data, 0o600))
	return path
}

// selfSigned writes a certificate for loopback that is its own authority.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	public, private, err := ed25519.GenerateKey(nil)
	Check(t, err)
	template := &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	certificate := Must(x509.CreateCertificate(rand.Reader, template, template, public, private))(t)
	return writeFile(t, "cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		writeFile(t, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: Must(x509.MarshalPKCS8PrivateKey(private))(t)}))
}

func TestServeChecksItsFlagsBeforeItOpensAnything(t *testing.T) {
	t.Parallel()
	data := filepath.Join(t.TempDir(), "data")
	for flags, want := range map[string]string{
		"--listen :0":                        "needs a token",
		"--listen 0.0.0.0:0":                 "needs a token",
		"--nats-listen [::]:0":               "needs a token",
		"--listen 8080":                      "not HOST:PORT",
		"--lease 1ms":                        "too short",
		"--nats-replicas 3":                  "external cluster",
		"--max-artifact much":                "not a size",
		"--log-format xml":                   "not text or json",
		"--tls-cert absent --tls-key absent": "no such file",
		"--local-worker --build patched":     "not NAME=PATH",
		"--nats nats://" + freeAddress(t):    "exclude each other",
	} {
		args := []string{"serve", "--data", data, "--listen", "127.0.0.1:0", "--nats-listen", "127.0.0.1:0"}
		contains(t, Command(t, 2, append(args, strings.Fields(flags)...)...), want)
	}
	if _, err := os.Stat(data); err == nil {
		t.Error("the data folder was created")
	}
}

func TestTokenAndTLSGuardHTTPAndEmbeddedNATS(t *testing.T) {
	t.Parallel()
	const token, wrong = "right-s3cret", "wrong-s3cret"
	cert, key := selfSigned(t)
	f := NewFarm(t, "", "--tls-cert", cert, "--tls-key", key, "--local-worker", "--hardware", "local", "--log-level", "debug")
	f.Serve.Setenv("GCFARM_TOKEN", token)
	f.URL = strings.Replace(f.URL, "http:", "https:", 1)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(Must(os.ReadFile(cert))(t))
	f.Client = &API{URL: f.URL, Token: token, HTTP: http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}}
	f.Start()

	contains(t, Command(t, 1, "workers", "--server", f.URL, "--server-ca", cert, "--token", wrong), "token")
	refused := f.NewWorker("wrong", "--nats-ca", cert, "--token", wrong)
	fails(t, refused, 1, "refused", "--token")
	fails(t, f.NewWorker("none", "--nats-ca", cert), 1, "refused")
	fails(t, f.NewWorker("distrustful", "--token", token), 1, "certificate", "--nats-ca")

	w := f.NewWorker("w", "--nats-ca", cert, "--log-level", "debug").Setenv("GCFARM_TOKEN", token).Start()
	w.AwaitLog("joined the farm")
	f.Release()
	AllHave(t, f.Finish(f.Submit(programSweep(programWait, 1)+"hardware: test")), 1, trial.OK)
	AllHave(t, f.Finish(f.Submit(QuickSweep+"repeats: 1\nhardware: local")), 4, trial.OK)
	for where, text := range map[string]string{
		"the coordinator's log": f.Serve.Log(), "a worker's log": w.Log() + refused.Log(),
		"the trial's environment": string(Must(os.ReadFile(filepath.Join(f.programDir, environFile)))(t)),
		"the workers' page":       string(f.get("/workers")),
	} {
		if strings.Contains(text, "s3cret") {
			t.Errorf("a token appears in %s", where)
		}
	}
}

func TestPasswordInAURLIsNotLogged(t *testing.T) {
	t.Parallel()
	server := StartNATS(t, "authorization { user: farm, password: s3cret }")
	f := NewFarm(t, strings.Replace(server.URL, "//", "//farm:s3cret@", 1)).Start()
	w := f.Worker("w")
	malformed := f.NewWorker("malformed", "--nats", f.NATS+"x")
	fails(t, malformed, 1, "malformed")
	if log := f.Serve.Log() + w.Log() + malformed.Log(); strings.Contains(log, "s3cret") {
		t.Errorf("the password appears in:\n%s", log)
	}
}

func TestExternalNATSWithCredentialsAndTLS(t *testing.T) {
	t.Parallel()
	operator, system := Must(nkeys.CreateOperator())(t), Must(nkeys.CreateAccount())(t)
	account, user := Must(nkeys.CreateAccount())(t), Must(nkeys.CreateUser())(t)
	id := func(pair nkeys.KeyPair) string { return Must(pair.PublicKey())(t) }
	claims := jwt.NewAccountClaims(id(account))
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: -1, MemoryStorage: -1, Streams: -1, Consumer: -1}
	creds := writeFile(t, "farm.creds",
		Must(jwt.FormatUserConfig(Must(jwt.NewUserClaims(id(user)).Encode(account))(t), Must(user.Seed())(t)))(t))
	cert, key := selfSigned(t)
	server := StartNATS(t, fmt.Sprintf(`operator: %q
system_account: %q
resolver: MEMORY
resolver_preload { %[2]q: %[3]q, %[4]q: %[5]q }
tls { cert_file: %[6]q, key_file: %[7]q, ca_file: %[6]q, verify: true }`,
		Must(jwt.NewOperatorClaims(id(operator)).Encode(operator))(t),
		id(system), Must(jwt.NewAccountClaims(id(system)).Encode(operator))(t), id(account), Must(claims.Encode(operator))(t), cert, key))

	secure := []string{"--nats-ca", cert, "--nats-cert", cert, "--nats-key", key}
	f := NewFarm(t, server.URL, append([]string{"--nats-creds", creds}, secure...)...).Start()
	fails(t, f.NewWorker("stranger", secure...), 1, "refused", "--nats-creds")
	f.Worker("w", append(secure, "--nats-creds", creds)...)
	AllHave(t, f.Finish(f.Submit(QuickSweep+"repeats: 1")), 4, trial.OK)
}
