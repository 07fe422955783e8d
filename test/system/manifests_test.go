package system

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/compose-spec/compose-go/v2/cli"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	policy "k8s.io/api/policy/v1"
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
	builder := runtime.NewSchemeBuilder(core.AddToScheme, apps.AddToScheme, networking.AddToScheme, policy.AddToScheme)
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

// kustomize returns the Deployments and the ConfigMaps, by name, that kustomize makes of a folder.
func kustomize(t *testing.T, folder string) (map[string]*apps.Deployment, map[string]*core.ConfigMap) {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), folder)
	check(t, err)
	var objects []runtime.Object
	for _, r := range resources.Resources() {
		object, err := decode([]byte(r.MustYaml()))
		check(t, err)
		objects = append(objects, object)
	}
	return byName[*apps.Deployment](objects), byName[*core.ConfigMap](objects)
}

// byName returns the objects of one kind.
func byName[T interface{ GetName() string }](objects []runtime.Object) map[string]T {
	named := map[string]T{}
	for _, object := range objects {
		if object, ok := object.(T); ok {
			named[object.GetName()] = object
		}
	}
	return named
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

// environment returns a container's variables, with $(NAME) expanded as the
// kubelet does it. The secrets are given as "NAME/KEY".
func environment(t *testing.T, c core.Container, secrets map[string]string) (variables []string, expand func(string) string) {
	var pairs []string
	expand = func(text string) string { return strings.NewReplacer(pairs...).Replace(text) }
	for _, v := range c.Env {
		value := expand(v.Value)
		if v.ValueFrom != nil {
			ref := v.ValueFrom.SecretKeyRef
			value = secrets[ref.Name+"/"+ref.Key]
			if value == "" && (ref.Optional == nil || !*ref.Optional) {
				t.Fatalf("%s needs the key %s of a Secret %s", v.Name, ref.Key, ref.Name)
			}
		}
		variables = append(variables, v.Name+"="+value)
		pairs = append(pairs, "$("+v.Name+")", value)
	}
	return variables, expand
}

// checkProbes checks that the probes call the port of admin_listen, and that the proxy answers them.
func checkProbes(t *testing.T, c core.Container, adminListen string, running proxy, probes ...*core.Probe) {
	t.Helper()
	for _, probe := range probes {
		if probe.Exec != nil {
			command := probe.Exec.Command
			dockerfile, err := os.ReadFile(repository + "/Dockerfile")
			check(t, err)
			if !strings.Contains(string(dockerfile), `ENTRYPOINT ["`+command[0]+`"]`) || !slices.Contains(command, "--admin-listen="+adminListen) {
				t.Errorf("the probe %q would not reach admin_listen %s", command, adminListen)
			}
			run(t, toolsift(t, slices.Concat(command[1:], []string{"--admin-listen=" + running.Admin})...))
			continue
		}
		get(t, "http://"+running.Admin+probe.HTTPGet.Path)
		reaches := func(port core.ContainerPort) bool {
			return port.Name == probe.HTTPGet.Port.StrVal && adminListen == ":"+strconv.Itoa(int(port.ContainerPort))
		}
		if !slices.ContainsFunc(c.Ports, reaches) {
			t.Errorf("a probe of port %s would not reach admin_listen %s", probe.HTTPGet.Port.String(), adminListen)
		}
	}
}

// defaultDrain is limits.drain, which no example changes.
const defaultDrain = 25 * time.Second

func TestKubernetesExample(t *testing.T) {
	deployments, configMaps := kustomize(t, repository+"/deploy/kubernetes")
	pod := deployments["app"].Spec.Template
	app, sidecar := pod.Spec.Containers[0], pod.Spec.InitContainers[0]
	if app.Image == "" || sidecar.RestartPolicy == nil || *sidecar.RestartPolicy != core.ContainerRestartPolicyAlways {
		t.Fatalf("not an application with a native sidecar: %v", &pod.Spec)
	}
	root := mount(t, sidecar, pod.Spec.Volumes, configMaps)
	file := filepath.Join(root, "/etc/toolsift/config.yaml")
	var settings struct{ Skills string }
	text, err := os.ReadFile(file)
	check(t, err)
	check(t, yaml.Unmarshal(text, &settings))

	files := []string{"--config", file, "--skills", filepath.Join(root, settings.Skills)}
	run(t, toolsift(t, append([]string{"lint", "--strict", "--tools", repository + "/examples/tools.json"}, files...)...))
	cmd := toolsift(t, append([]string{"serve", "--upstream", startUpstream(t), "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"}, files...)...)
	variables, _ := environment(t, sidecar, nil)
	cmd.Env = append(cmd.Env, variables...)
	if sidecar.StartupProbe.Exec == nil || sidecar.LivenessProbe.Exec == nil {
		t.Error("under Istio an httpGet probe goes through a proxy that has not started yet")
	}
	checkProbes(t, sidecar, variable(sidecar, "TOOLSIFT_ADMIN_LISTEN"), serve(t, cmd), sidecar.StartupProbe, sidecar.LivenessProbe)

	if got, listen := variable(app, "OPENAI_BASE_URL"), variable(sidecar, "TOOLSIFT_LISTEN"); got != "http://"+listen+"/v1" {
		t.Errorf("the application calls %s, and the proxy listens on %s", got, listen)
	}
	if !slices.ContainsFunc(sidecar.VolumeMounts, func(m core.VolumeMount) bool { return m.MountPath == "/state" && !m.ReadOnly }) {
		t.Error("state has no volume")
	}
	if grace := time.Duration(*pod.Spec.TerminationGracePeriodSeconds) * time.Second; grace <= defaultDrain {
		t.Errorf("a grace period of %v cuts off a drain of %v", grace, defaultDrain)
	}
	checkMemory(t, variable(sidecar, "TOOLSIFT_LIMITS_IN_FLIGHT_BYTES"), variable(sidecar, "GOMEMLIMIT"), sidecar.Resources.Limits.Memory().Value())
}

func TestTheSidecarChangesNothingThatADeploymentHas(t *testing.T) {
	const folder = "testdata/sidecar"
	deployments, _ := kustomize(t, folder)
	for name, want := range map[string]int{"labelled": 1, "unlabelled": 0} {
		manifest, err := os.ReadFile(filepath.Join(folder, name+".yaml"))
		check(t, err)
		before, err := decode(manifest)
		check(t, err)

		after := deployments[name]
		pod := &after.Spec.Template.Spec
		containers := len(pod.InitContainers)
		pod.InitContainers = slices.DeleteFunc(pod.InitContainers, func(c core.Container) bool { return c.Name == "toolsift" })
		pod.Volumes = slices.DeleteFunc(pod.Volumes, func(v core.Volume) bool { return strings.HasPrefix(v.Name, "toolsift-") })
		if added := containers - len(pod.InitContainers); added != want {
			t.Errorf("%s got %d sidecars, want %d", name, added, want)
		}
		if !reflect.DeepEqual(after, before) {
			t.Errorf("%s was\n%v\nand is, without the sidecar,\n%v", name, before, after)
		}
	}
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
