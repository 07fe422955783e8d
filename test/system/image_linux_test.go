package system

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// image is what a Dockerfile makes, less its base image.
type image struct {
	Root, WorkDir, User          string
	Env, Entrypoint, Cmd, Health []string
	Volumes                      []string
}

// buildContext copies what .dockerignore, a list of exceptions, lets through.
func buildContext(t *testing.T) string {
	ignored, err := os.ReadFile(repository + "/.dockerignore")
	check(t, err)
	dir := t.TempDir()
	for pattern := range strings.FieldsSeq(string(ignored)) {
		if name, kept := strings.CutPrefix(pattern, "!"); kept {
			cmd := exec.Command("cp", "-R", "--parents", name, dir)
			cmd.Dir = repository
			run(t, cmd)
		}
	}
	return dir
}

// instructions returns the Dockerfile's, each on one line.
func instructions(t *testing.T) []string {
	text, err := os.ReadFile(repository + "/Dockerfile")
	check(t, err)
	lines := strings.Split(strings.ReplaceAll(string(text), "\\\n", ""), "\n")
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" || line[0] == '#' })
}

// buildImage follows the Dockerfile without an engine. Each stage starts as an
// empty folder, and RUN uses this machine's tools.
func buildImage(t *testing.T) image {
	source, args := buildContext(t), []string{"TARGETOS=linux", "TARGETARCH=" + runtime.GOARCH}
	var stage, previous image
	for _, line := range instructions(t) {
		keyword, rest, _ := strings.Cut(line, " ")
		var flags []string
		for rest = strings.TrimSpace(rest); strings.HasPrefix(rest, "--"); rest = strings.TrimSpace(rest) {
			var flag string
			flag, rest, _ = strings.Cut(rest, " ")
			flags = append(flags, flag)
		}
		switch keyword {
		case "FROM":
			previous, stage = stage, image{Root: t.TempDir()}
			check(t, os.Chmod(stage.Root, 0o755))
		case "WORKDIR":
			stage.WorkDir = rest
			check(t, os.MkdirAll(stage.Root+rest, 0o755))
		case "COPY":
			if slices.Contains(flags, "--from=build") {
				stage.copy(t, previous.Root, strings.Fields(rest), flags)
			} else {
				stage.copy(t, source, strings.Fields(rest), flags)
			}
		case "ARG":
			if strings.Contains(rest, "=") {
				args = append(args, rest)
			}
		case "RUN":
			cmd := exec.Command("sh", "-c", rest)
			cmd.Dir, cmd.Env = stage.Root+stage.WorkDir, append(os.Environ(), args...)
			run(t, cmd)
		case "ENV":
			stage.Env = append(stage.Env, strings.Fields(rest)...)
		case "USER":
			stage.User = rest
		case "HEALTHCHECK":
			check(t, json.Unmarshal([]byte(strings.TrimPrefix(rest, "CMD")), &stage.Health))
		case "ENTRYPOINT":
			check(t, json.Unmarshal([]byte(rest), &stage.Entrypoint))
		case "CMD":
			check(t, json.Unmarshal([]byte(rest), &stage.Cmd))
		case "VOLUME":
			stage.Volumes = append(stage.Volumes, rest)
		case "EXPOSE":
		default:
			t.Fatalf("this test cannot follow %q", line)
		}
	}
	return stage
}

func (i image) copy(t *testing.T, from string, paths, flags []string) {
	target := paths[len(paths)-1]
	if !filepath.IsAbs(target) {
		target = filepath.Join(i.WorkDir, target)
	}
	target = i.Root + target
	check(t, os.MkdirAll(filepath.Dir(target), 0o755))
	for _, name := range paths[:len(paths)-1] {
		name = filepath.Join(from, name)
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			name += "/." // COPY takes a folder's contents
		}
		run(t, exec.Command("cp", "-R", name, target))
	}
	for _, flag := range flags {
		if name, value, _ := strings.Cut(flag[2:], "="); name == "chown" || name == "chmod" {
			run(t, exec.Command(name, "-R", value, target))
		}
	}
}

// command runs as the image's user, and sees only the image's files.
func (i image) command(args ...string) *exec.Cmd {
	user, group, _ := strings.Cut(i.User, ":")
	cmd := exec.Command("unshare", append([]string{"--root", i.Root, "--wd", i.WorkDir, "--setuid", user, "--setgid", group}, args...)...)
	cmd.Env = slices.Clone(i.Env)
	return cmd
}

// TestImage builds the image, and runs itself again where that is read-only and
// the only network is a loopback of its own.
func TestImage(t *testing.T) {
	if built := os.Getenv("BUILT_IMAGE"); built != "" {
		var i image
		check(t, json.Unmarshal([]byte(built), &i))
		testConfined(t, i)
		return
	}
	if os.Getenv("TOOLSIFT_TEST_MODELS") != "require" || os.Geteuid() != 0 {
		lacking(t, "root, and TOOLSIFT_TEST_MODELS=require to download the model")
	}
	built, err := json.Marshal(buildImage(t))
	check(t, err)
	cmd := exec.Command("unshare", "--net", "--mount", os.Args[0], "-test.run=^TestImage$", "-test.v")
	cmd.Env = append(os.Environ(), "BUILT_IMAGE="+string(built))
	t.Log(run(t, cmd))
}

func testConfined(t *testing.T, i image) {
	run(t, exec.Command("ip", "link", "set", "lo", "up"))
	check(t, syscall.Mount(i.Root, i.Root, "", syscall.MS_BIND, ""))
	for _, volume := range i.Volumes {
		// A mount of its own stays writable when the root becomes read-only.
		check(t, syscall.Mount(i.Root+volume, i.Root+volume, "", syscall.MS_BIND, ""))
	}
	check(t, syscall.Mount("", i.Root, "", syscall.MS_REMOUNT|syscall.MS_BIND|syscall.MS_RDONLY, ""))
	if i.User != "65532:65532" {
		t.Errorf("the user is %q", i.User)
	}

	cmd := i.command(slices.Concat(i.Entrypoint, i.Cmd)...)
	cmd.Env = append(cmd.Env, "TOOLSIFT_UPSTREAM="+startUpstream(t))
	p := serve(t, cmd)
	run(t, i.command(i.Health...))

	// A published port arrives at an address other than 127.0.0.1.
	const traffic, metrics = "127.0.0.2:8484", "http://127.0.0.2:8485/metrics"
	ask(t, traffic, "Hello.", "forecast", "Gets the weather.")
	eventually(t, "the tools are embedded", func() bool { return strings.Contains(get(t, metrics), "\ntoolsift_index_pending 0\n") })
	if header := ask(t, traffic, "Will it be sunny or cloudy in Oslo?", "forecast", "Gets the weather."); header.Get("X-Toolsift-Tools-Sent") == "31" {
		t.Errorf("no tool was held back: %v", header)
	}
	if !p.logged("embeddings are on") || p.logged("embeddings are unavailable") {
		t.Error("the model in the image is not in use")
	}
	if _, err := os.Stat(i.Root + "/state/toolsift/state.sqlite"); err != nil || !strings.Contains(get(t, metrics), "\ntoolsift_state_failing 0\n") {
		t.Errorf("state is not kept in the volume: %v", err)
	}
}
