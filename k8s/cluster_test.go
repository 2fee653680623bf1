//go:build cluster && linux

// Package k8s_test checks the manifests without a cluster. A real API server
// admits them, and a stand-in for the kubelet runs their pods from the real
// image. It needs root and the images that ".ci/run image" builds; run it with
// ".ci/run kubernetes".
package k8s_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/report/export"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

func TestOverlays(t *testing.T) {
	// The hardware classes of the overlays that are also run. The others need
	// images that cannot be built without a registry.
	classes := map[string][]string{"laptop": {"laptop"}, "fleet": {"epyc", "m7g"}}
	overlays, _ := filepath.Glob("overlays/*")
	api := startAPIServer(t)
	for _, dir := range append([]string{"base"}, overlays...) {
		name := filepath.Base(dir)
		want := classes[name]
		delete(classes, name)
		t.Run(name, func(t *testing.T) {
			manifests := mustRun(t, "", "kustomize", "build", dir)
			apply := func() { api.must(t, manifests, "apply", "--validate=strict", "--warnings-as-errors", "-f", "-") }
			apply()
			defer api.must(t, "", "delete", "statefulset,deployment,configmap,service,secret", "--all")

			// The tokens start with digits, as hexadecimal ones may.
			token := "1" + rand.Text()
			api.must(t, "", "patch", "secret", "gcfarm", "-p",
				fmt.Sprintf(`{"stringData": {"token": %q, "nats-token": "2k%s", "route-token": "3e%s"}}`, token, rand.Text(), rand.Text()))
			apply()

			objects := api.objects(t)
			for _, o := range objects {
				if o.Spec.Template != nil {
					checkAdmission(t, api, o)
				}
			}
			if want != nil {
				runSweep(t, startNode(t, objects), token, want)
			}
		})
	}
	if len(classes) > 0 {
		t.Errorf("overlays are missing: %v", classes)
	}
}

// checkAdmission offers the API server the pod that a controller would make,
// since Pod Security is enforced on pods and only warns about their templates.
func checkAdmission(t *testing.T, api *apiServer, o object) {
	t.Helper()
	var spec map[string]json.RawMessage
	var volumes []json.RawMessage
	decode(t, string(o.Spec.Template.Spec), &spec)
	if spec["volumes"] != nil {
		decode(t, string(spec["volumes"]), &volumes)
	}
	for _, claim := range o.Spec.VolumeClaimTemplates {
		volumes = append(volumes, fmt.Appendf(nil, `{"name": %q, "persistentVolumeClaim": {"claimName": %[1]q}}`, claim.Metadata.Name))
	}
	spec["volumes"] = encode(t, volumes)
	offer := func() (string, error) {
		pod := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": %q}, "spec": %s}`, o.Metadata.Name, encode(t, spec))
		return api.kubectl(pod, "create", "--dry-run=server", "-o", "jsonpath={.status.qosClass}", "-f", "-")
	}

	qos, err := offer()
	if err != nil {
		t.Fatal(err)
	}
	if o.Spec.Template.Metadata.Labels["app.kubernetes.io/name"] == "worker" {
		cpus := o.pod(t).Containers[0].Resources.Limits["cpu"]
		if _, err := strconv.Atoi(cpus); err != nil || qos != "Guaranteed" {
			t.Errorf("%s would get no exclusive cores: it is %s, with %q CPUs", o.Metadata.Name, qos, cpus)
		}
	}
	delete(spec, "securityContext")
	if _, err := offer(); err == nil || !strings.Contains(err.Error(), `violates PodSecurity "restricted`) {
		t.Errorf("the namespace does not enforce the restricted level: %v", err)
	}
}

func runSweep(t *testing.T, n *node, token string, classes []string) {
	t.Helper()
	gcfarm := func(token, stdin string, args ...string) (string, error) {
		return run(stdin, n.client(t, append(args, "--server", "http://coordinator:8080", "--token", token))...)
	}
	waitFor(t, "a worker of each class", func() error {
		var workers []wire.Worker
		output, err := gcfarm(token, "", "workers", "--json")
		if err == nil {
			if decode(t, output, &workers); len(workers) != len(classes) {
				err = fmt.Errorf("the workers are %s", output)
			}
		}
		return err
	})
	if _, err := gcfarm("wrong", "", "workers"); err == nil {
		t.Error("the coordinator accepts a wrong token")
	}

	const sweep = "{collectors: [semispace, marksweep], workloads: {name: binary-trees, params: {depth: 12}}, heaps: 16MiB, repeats: 2}"
	id, err := gcfarm(token, sweep, "submit", "--wait", "-")
	if err != nil {
		t.Fatal(err)
	}
	lines, err := gcfarm(token, "", "export", id, "--format", "jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for record, err := range export.ReadLines(strings.NewReader(lines)) {
		if err != nil || record.Status != trial.OK || record.Checksum != "674478" || len(record.CPUList) != 1 ||
			!strings.HasPrefix(record.Worker, "worker-") {
			t.Errorf("%+v, %v", record, err)
		}
		got = append(got, record.Hardware)
	}
	if want := slices.Sorted(slices.Values(slices.Repeat(classes, 4))); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		t.Errorf("trials ran on %v, want %v", got, want)
	}
}
