//go:build cluster && linux

package k8s_test

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// node stands in for the kubelet, the pod network and DNS. Each pod runs from
// its image, as its user, with the arguments, environment and volumes of its
// manifest, in a network namespace that reaches only the other pods. Resources,
// node selectors and network policies are not applied.
type node struct {
	objects []object
	// hub is the namespace of the bridge, and the place from which clients call.
	hub   string
	hosts []string
}

type pod struct {
	name, address string
	spec          podSpec
}

func startNode(t *testing.T, objects []object) *node {
	t.Helper()
	n := &node{objects: objects, hub: addNamespace(t)}
	mustRun(t, "link add name hub type bridge\naddr add 192.0.2.1/24 dev hub\nlink set hub up\n", "ip", "-n", n.hub, "-batch", "-")
	pods := n.schedule(t)
	for i, p := range pods {
		namespace := addNamespace(t)
		mustRun(t, fmt.Sprintf("link add pod%d type veth peer name eth0 netns %s\nlink set pod%[1]d master hub up\n", i, namespace),
			"ip", "-n", n.hub, "-batch", "-")
		mustRun(t, fmt.Sprintf("addr add %s/24 dev eth0\nlink set eth0 up\n", p.address), "ip", "-n", namespace, "-batch", "-")
		n.startPod(t, namespace, p)
	}
	for _, p := range pods {
		n.probe(t, p)
	}
	return n
}

// schedule names the pods, one for each deployment and all of a stateful set,
// and gives them their addresses and the names of their services.
func (n *node) schedule(t *testing.T) []pod {
	t.Helper()
	var pods []pod
	for _, o := range n.objects {
		count := map[string]int{"Deployment": 1, "StatefulSet": o.Spec.Replicas}[o.Kind]
		for i := range count {
			p := pod{fmt.Sprintf("%s-%d", o.Metadata.Name, i), fmt.Sprintf("192.0.2.%d", 10+len(pods)), o.pod(t)}
			pods = append(pods, p)
			for _, service := range n.objects {
				if service.Kind == "Service" && selects(t, service, o.Spec.Template.Metadata.Labels) {
					n.hosts = append(n.hosts, p.address+" "+service.Metadata.Name)
					if service.Metadata.Name == o.Spec.ServiceName {
						n.hosts = append(n.hosts, p.address+" "+p.name+"."+service.Metadata.Name)
					}
				}
			}
		}
	}
	return pods
}

func selects(t *testing.T, service object, labels map[string]string) bool {
	t.Helper()
	var selector map[string]string
	decode(t, string(service.Spec.Selector), &selector)
	for key, value := range selector {
		if labels[key] != value {
			return false
		}
	}
	return true
}

func (n *node) startPod(t *testing.T, namespace string, p pod) {
	t.Helper()
	c, user := p.spec.Containers[0], p.spec.SecurityContext
	flags := []string{"--user", fmt.Sprintf("%d:%d", user.RunAsUser, user.RunAsGroup)}
	var references []string
	for _, variable := range c.Env {
		value := strings.NewReplacer(references...).Replace(variable.Value)
		if variable.ValueFrom.FieldRef.FieldPath == "metadata.name" {
			value = p.name
		} else if secret := variable.ValueFrom.SecretKeyRef; secret.Name != "" {
			decoded, err := base64.StdEncoding.DecodeString(n.data("Secret", secret.Name)[secret.Key])
			if value = string(decoded); err != nil || value == "" {
				t.Fatalf("secret %s has no key %s", secret.Name, secret.Key)
			}
		}
		references = append(references, "$("+variable.Name+")", value)
		flags = append(flags, "--env", variable.Name+"="+value)
	}
	for _, mount := range c.VolumeMounts {
		dir := t.TempDir()
		for _, volume := range p.spec.Volumes {
			if volume.Name == mount.Name {
				for name, text := range n.data("ConfigMap", volume.ConfigMap.Name) {
					writeFile(t, dir, name, text)
				}
			}
		}
		if err := os.Chown(dir, user.RunAsUser, user.RunAsGroup); err != nil {
			t.Fatal(err)
		}
		flags = append(flags, "--volume", dir+":"+mount.MountPath)
	}
	command := n.container(t, namespace, c.Image, flags, c.Args)
	t.Cleanup(func() { emptyNamespace(namespace) }) // before its container and volumes go
	start(t, p.name, command...)
}

func (n *node) data(kind, name string) map[string]string {
	for _, o := range n.objects {
		if o.Kind == kind && o.Metadata.Name == name {
			return o.Data
		}
	}
	return nil
}

// container returns the command that runs an image's entry point.
func (n *node) container(t *testing.T, namespace, image string, flags, args []string) []string {
	t.Helper()
	name := mustRun(t, "", "buildah", "from", "--pull=never", "--name", "pod-"+rand.Text(), image)
	t.Cleanup(func() { mustRun(t, "", "buildah", "rm", name) })
	entryPoint := mustRun(t, "", "buildah", "inspect", "--format", "{{index .OCIv1.Config.Entrypoint 0}}", name)
	dir := t.TempDir()
	hosts := writeFile(t, dir, "hosts", strings.Join(n.hosts, "\n")+"\n")
	resolver := writeFile(t, dir, "resolv.conf", "nameserver 127.0.0.1\n")
	return slices.Concat(
		[]string{"ip", "netns", "exec", namespace, "buildah", "run", "--isolation", "chroot", "--no-hosts"},
		[]string{"--volume", hosts + ":/etc/hosts:ro", "--volume", resolver + ":/etc/resolv.conf:ro"},
		flags, []string{name, "--", entryPoint}, args)
}

// client returns the command that runs gcfarm, from its image, beside the pods.
func (n *node) client(t *testing.T, args []string) []string {
	t.Helper()
	return n.container(t, n.hub, "gcfarm:latest", []string{"--env", "NO_PROXY=*"}, args)
}

func (n *node) probe(t *testing.T, p pod) {
	t.Helper()
	c := p.spec.Containers[0]
	ports := map[string]int{}
	for _, port := range c.Ports {
		ports[port.Name] = port.ContainerPort
	}
	for _, probe := range []*struct{ HTTPGet struct{ Path, Port string } }{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
		if probe != nil {
			url := fmt.Sprintf("http://%s:%d%s", p.address, ports[probe.HTTPGet.Port], probe.HTTPGet.Path)
			waitFor(t, p.name+" at "+url, func() error {
				_, err := run("", "ip", "netns", "exec", n.hub, "curl", "--silent", "--show-error", "--fail", "--noproxy", "*", "--max-time", "5", url)
				return err
			})
		}
	}
}

func addNamespace(t *testing.T) string {
	t.Helper()
	name := "gcfarm-" + rand.Text()
	mustRun(t, "", "ip", "netns", "add", name)
	t.Cleanup(func() {
		emptyNamespace(name)
		mustRun(t, "", "ip", "netns", "delete", name)
	})
	mustRun(t, "", "ip", "-n", name, "link", "set", "lo", "up")
	return name
}

// emptyNamespace kills the processes of one of this test's namespaces. Buildah
// puts a container outside its own process group, and passes on no SIGKILL.
func emptyNamespace(name string) {
	pids, _ := run("", "ip", "netns", "pids", name)
	for _, field := range strings.Fields(pids) {
		if pid, err := strconv.Atoi(field); err == nil {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}
