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

	"github.com/compose-spec/compose-go/v2/cli"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

// decode reads a manifest into Kubernetes' own type for it. An unknown or
// repeated field, or a value of the wrong type, is an error.
func decode(manifest []byte) (runtime.Object, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(core.AddToScheme, apps.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	return runtime.Decode(serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer(), manifest)
}

func TestDecodingIsStrict(t *testing.T) {
	const head = "{apiVersion: apps/v1, kind: Deployment, spec: "
	for spec, valid := range map[string]bool{"{replicas: 2}": true, "{replica: 2}": false, "{Replicas: 2}": false, "{replicas: two}": false} {
		if _, err := decode([]byte("---\n" + head + spec + "}")); (err == nil) != valid {
			t.Errorf("%s: got %v", spec, err)
		}
	}
}

// render returns the pod and the ConfigMaps, by name, that kustomize makes of the example.
func render(t *testing.T) (pod core.PodTemplateSpec, configMaps map[string]*core.ConfigMap) {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), repository+"/deploy/kubernetes")
	check(t, err)
	configMaps = map[string]*core.ConfigMap{}
	for _, r := range resources.Resources() {
		object, err := decode([]byte(r.MustYaml()))
		check(t, err)
		switch object := object.(type) {
		case *apps.Deployment:
			pod = object.Spec.Template
		case *core.ConfigMap:
			configMaps[object.Name] = object
		}
	}
	return pod, configMaps
}

// mount writes a container's ConfigMap volumes into a folder, and returns it.
func mount(t *testing.T, c core.Container, volumes []core.Volume, configMaps map[string]*core.ConfigMap) string {
	root := t.TempDir()
	for _, m := range c.VolumeMounts {
		i := slices.IndexFunc(volumes, func(v core.Volume) bool { return v.Name == m.Name })
		if i < 0 {
			t.Fatalf("no volume %s", m.Name)
		}
		source := volumes[i].ConfigMap
		if source == nil {
			continue
		}
		configMap := configMaps[source.Name]
		if configMap == nil || source.Items != nil && len(source.Items) != len(configMap.Data) {
			t.Fatalf("volume %s does not have the files of a ConfigMap %s", m.Name, source.Name)
		}
		for key, text := range configMap.Data {
			if i := slices.IndexFunc(source.Items, func(item core.KeyToPath) bool { return item.Key == key }); i >= 0 {
				key = source.Items[i].Path
			} else if source.Items != nil {
				t.Fatalf("volume %s has no path for %s", m.Name, key)
			}
			path := filepath.Join(root, m.MountPath, key)
			check(t, os.MkdirAll(filepath.Dir(path), 0o755))
			check(t, os.WriteFile(path, []byte(text), 0o644))
		}
	}
	return root
}

func variable(c core.Container, name string) string {
	if i := slices.IndexFunc(c.Env, func(v core.EnvVar) bool { return v.Name == name }); i >= 0 {
		return c.Env[i].Value
	}
	return ""
}

// checkMemory checks that a container's three bounds leave each other room.
func checkMemory(t *testing.T, inFlight, goLimit string, limit int64) {
	t.Helper()
	bytes := func(size string) int64 {
		quantity, err := resource.ParseQuantity(strings.TrimSuffix(size, "B"))
		check(t, err)
		return quantity.Value()
	}
	if 6*bytes(inFlight) > bytes(goLimit) || bytes(goLimit) > limit*4/5 {
		t.Errorf("in flight %s, GOMEMLIMIT %s and a limit of %d MiB do not agree", inFlight, goLimit, limit>>20)
	}
}

func TestKubernetesExample(t *testing.T) {
	pod, configMaps := render(t)
	app, sidecar := pod.Spec.Containers[0], pod.Spec.InitContainers[0]
	if app.Image == "" || sidecar.RestartPolicy == nil || *sidecar.RestartPolicy != core.ContainerRestartPolicyAlways {
		t.Fatalf("not an application with a native sidecar: %v", &pod.Spec)
	}
	root := mount(t, sidecar, pod.Spec.Volumes, configMaps)
	file := filepath.Join(root, "/etc/toolsift/config.yaml")
	var settings struct {
		addresses
		Skills string
		Limits struct {
			InFlight string `json:"in_flight_bytes"`
			Drain    string
		}
	}
	text, err := os.ReadFile(file)
	check(t, err)
	check(t, yaml.Unmarshal(text, &settings))

	files := []string{"--config", file, "--skills", filepath.Join(root, settings.Skills)}
	run(t, toolsift(t, append([]string{"lint", "--strict", "--tools", repository + "/examples/tools.json"}, files...)...))
	cmd := toolsift(t, append([]string{"serve", "--upstream", startUpstream(t), "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"}, files...)...)
	running := serve(t, cmd)

	host, port, err := net.SplitHostPort(settings.Admin)
	check(t, err)
	admin := sidecar.Ports[0]
	if host != "" || strconv.Itoa(int(admin.ContainerPort)) != port || pod.Annotations["prometheus.io/port"] != port {
		t.Errorf("the kubelet or Prometheus would not reach admin_listen %s", settings.Admin)
	}
	get(t, "http://"+running.Admin+pod.Annotations["prometheus.io/path"])
	for _, probe := range []*core.Probe{sidecar.StartupProbe, sidecar.LivenessProbe} {
		if get(t, "http://"+running.Admin+probe.HTTPGet.Path); probe.HTTPGet.Port.StrVal != admin.Name {
			t.Errorf("a probe calls port %s", probe.HTTPGet.Port.String())
		}
	}
	if got := variable(app, "OPENAI_BASE_URL"); got != "http://"+settings.Listen+"/v1" {
		t.Errorf("the application calls %s, and the proxy listens on %s", got, settings.Listen)
	}
	drain, err := time.ParseDuration(settings.Limits.Drain)
	check(t, err)
	if grace := time.Duration(*pod.Spec.TerminationGracePeriodSeconds) * time.Second; grace <= drain {
		t.Errorf("a grace period of %v cuts off a drain of %v", grace, drain)
	}
	checkMemory(t, settings.Limits.InFlight, variable(sidecar, "GOMEMLIMIT"), sidecar.Resources.Limits.Memory().Value())
}

func TestComposeExample(t *testing.T) {
	options, err := cli.NewProjectOptions([]string{repository + "/deploy/compose.yaml"}, cli.WithEnv([]string{"TOOLSIFT_UPSTREAM=" + startUpstream(t)}))
	check(t, err)
	project, err := options.LoadProject(t.Context()) // against the Compose specification's schema
	check(t, err)
	service := project.Services["toolsift"]
	_, err = os.Stat(filepath.Join(service.Build.Context, service.Build.Dockerfile))
	check(t, err)

	cmd := toolsift(t, "lint", "--strict", "--config", repository+"/deploy/image/config.yaml")
	for name, value := range service.Environment {
		cmd.Env = append(cmd.Env, name+"="+*value)
	}
	run(t, cmd)
	checkMemory(t, *service.Environment["TOOLSIFT_LIMITS_IN_FLIGHT_BYTES"], *service.Environment["GOMEMLIMIT"], int64(service.MemLimit))
}
