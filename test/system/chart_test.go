package system

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

const (
	chart          = repository + "/deploy/helm/toolsift"
	requiredValues = "image.repository=toolsift,config.upstream=http://127.0.0.1:1/v1"
)

// renderChart returns the objects of a release named "gateway", each decoded strictly.
func renderChart(t *testing.T, args ...string) []runtime.Object {
	t.Helper()
	text := run(t, tool(t, "helm", append([]string{"template", "gateway", chart, "--set", requiredValues}, args...)...))
	var objects []runtime.Object
	for _, manifest := range strings.Split("\n"+text, "\n---\n")[1:] {
		object, err := decode([]byte(manifest))
		check(t, err)
		objects = append(objects, object)
	}
	return objects
}

// startValkey runs the chart's Valkey container on loopback, and returns its address.
func startValkey(t *testing.T, c core.Container, secrets map[string]string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, listener.Close())
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)

	folder := t.TempDir()
	_, expand := environment(t, c, secrets)
	cmd := tool(t, c.Command[0])
	for _, arg := range c.Args {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(expand(arg), c.VolumeMounts[0].MountPath, folder))
	}
	cmd.Args = append(cmd.Args, "--bind", "127.0.0.1", "--port", port, "--logfile", filepath.Join(folder, "log"))
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // It reports the kill.
	})
	eventually(t, "Valkey is ready", func() bool {
		log, _ := os.ReadFile(filepath.Join(folder, "log")) // It does not exist at first.
		return strings.Contains(string(log), "Ready to accept connections")
	})
	return listener.Addr().String()
}

func TestChart(t *testing.T) {
	run(t, tool(t, "helm", "lint", "--strict", chart, "--set", requiredValues))
	objects := renderChart(t)
	pod := byName[*apps.Deployment](objects)["gateway-toolsift"].Spec.Template
	valkeyPod := byName[*apps.StatefulSet](objects)["gateway-toolsift-valkey"].Spec.Template
	for name, want := range map[string][2]bool{"gateway-toolsift": {true, false}, "gateway-toolsift-valkey": {false, true}} {
		selector := labels.SelectorFromSet(byName[*core.Service](objects)[name].Spec.Selector)
		if got := [2]bool{selector.Matches(labels.Set(pod.Labels)), selector.Matches(labels.Set(valkeyPod.Labels))}; got != want {
			t.Errorf("the Service %s selects toolsift's and Valkey's pods: %v, want %v", name, got, want)
		}
	}

	password := byName[*core.Secret](objects)["gateway-toolsift-valkey"].Data["password"]
	secrets := map[string]string{"gateway-toolsift-valkey/password": string(password)}
	valkey := startValkey(t, valkeyPod.Spec.Containers[0], secrets)

	c := pod.Spec.Containers[0]
	file := filepath.Join(mount(t, c, pod.Spec.Volumes, byName[*core.ConfigMap](objects)), "/etc/toolsift/config.yaml")
	cmd := toolsift(t, "serve", "--config", file, "--upstream", startUpstream(t), "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0")
	variables, _ := environment(t, c, secrets)
	for _, v := range variables {
		cmd.Env = append(cmd.Env, strings.Replace(v, "@gateway-toolsift-valkey:6379", "@"+valkey, 1))
	}
	if !slices.Contains(cmd.Env, "TOOLSIFT_STATE=valkey://:"+string(password)+"@"+valkey) {
		t.Fatalf("toolsift is not pointed at the chart's Valkey: %q", variables)
	}
	running := serve(t, cmd)
	ask(t, running.Listen, "Will it rain?", "forecast", "Gets the weather.")
	eventually(t, "state is stored", func() bool {
		return strings.Contains(get(t, "http://"+running.Admin+pod.Annotations["prometheus.io/path"]), "\ntoolsift_state_failing 0\n")
	})

	var settings struct {
		addresses
		Limits struct {
			InFlight string `json:"in_flight_bytes"`
		}
	}
	text, err := os.ReadFile(file)
	check(t, err)
	check(t, yaml.Unmarshal(text, &settings))
	checkProbes(t, c, settings.Admin, running, c.ReadinessProbe, c.LivenessProbe)
	if settings.Listen != ":"+strconv.Itoa(int(c.Ports[0].ContainerPort)) || settings.Admin != ":"+pod.Annotations["prometheus.io/port"] {
		t.Errorf("the Service or Prometheus would not reach %+v", settings.addresses)
	}
	if grace := *pod.Spec.TerminationGracePeriodSeconds - c.Lifecycle.PreStop.Sleep.Seconds; time.Duration(grace)*time.Second <= defaultDrain {
		t.Errorf("%d seconds are left for a drain of %v", grace, defaultDrain)
	}
	checkMemory(t, settings.Limits.InFlight, variable(c, "GOMEMLIMIT"), c.Resources.Limits.Memory().Value())
}

func TestChartWithNamedUpstreamsAndAnOutsideValkey(t *testing.T) {
	objects := renderChart(t, "--set", "state.urlSecret=shared,config.upstream=,config.upstreams.local=http://127.0.0.1:1",
		"--set-json", `config.routing.token_budget=1000000,env=[{"name":"A","value":"b"}],podAnnotations={"a":"b"}`,
		"--set-json", `volumes=[{"name":"more","emptyDir":{}}],volumeMounts=[{"name":"more","mountPath":"/more"}]`)
	if len(byName[*apps.StatefulSet](objects))+len(byName[*core.Secret](objects)) != 0 {
		t.Error("the chart still runs a Valkey")
	}
	pod := byName[*apps.Deployment](objects)["gateway-toolsift"].Spec.Template
	c := pod.Spec.Containers[0]
	variables, _ := environment(t, c, map[string]string{"shared/url": "valkey://127.0.0.1:1"})
	if !slices.Contains(variables, "TOOLSIFT_STATE=valkey://127.0.0.1:1") || !slices.Contains(variables, "A=b") || pod.Annotations["a"] != "b" {
		t.Errorf("the pod has %q and %v", variables, pod.Annotations)
	}
	root := mount(t, c, pod.Spec.Volumes, byName[*core.ConfigMap](objects))
	run(t, toolsift(t, "lint", "--strict", "--config", filepath.Join(root, "/etc/toolsift/config.yaml")))
}

func TestChartRollsPodsOnlyForWhatTheyCannotReload(t *testing.T) {
	checksum := func(args ...string) string {
		return byName[*apps.Deployment](renderChart(t, args...))["gateway-toolsift"].Spec.Template.Annotations["checksum/config"]
	}
	usual := checksum()
	for values, rolls := range map[string]bool{"config.routing.top_k=3,config.mode=shadow": false, "config.embeddings.enabled=false": true} {
		if got := checksum("--set", values) != usual; got != rolls {
			t.Errorf("%s rolls the pods: %t", values, got)
		}
	}
}

// Helm reads YAML 1.1, in which off is a boolean, and writes it back as false.
func TestChartKeepsTheMeaningOfOff(t *testing.T) {
	values := filepath.Join(t.TempDir(), "values.yaml")
	check(t, os.WriteFile(values, []byte("config: {tools: [{match: legacy_*, validate: off}]}"), 0o600))
	objects := renderChart(t, "--values", values)
	pod := byName[*apps.Deployment](objects)["gateway-toolsift"].Spec.Template
	root := mount(t, pod.Spec.Containers[0], pod.Spec.Volumes, byName[*core.ConfigMap](objects))
	run(t, toolsift(t, "lint", "--config", filepath.Join(root, "/etc/toolsift/config.yaml")))
}

func TestChartRefusesMissingAndMistypedValues(t *testing.T) {
	for values, want := range map[string]string{
		"config.upstream=":  "set config.upstream",
		"image.repository=": "set image.repository",
		"replicaCount=3":    "replicaCount",
	} {
		out, err := tool(t, "helm", "template", chart, "--set", requiredValues+","+values).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: got %v, %.200s", values, err, out)
		}
	}
}
