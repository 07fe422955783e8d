package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"time"
)

// rig is a toolsift process in front of an upstream, both on loopback.
type rig struct {
	upstream     *httptest.Server
	process      *exec.Cmd
	proxy, admin string
}

func start(binary string, upstream http.HandlerFunc, environment ...string) (*rig, error) {
	traffic, err := freeAddress()
	if err != nil {
		return nil, err
	}
	admin, err := freeAddress()
	if err != nil {
		return nil, err
	}
	r := &rig{upstream: httptest.NewServer(upstream), proxy: "http://" + traffic, admin: "http://" + admin}
	r.process = exec.Command(binary, "serve", "--upstream", r.upstream.URL+"/v1", "--listen", traffic, "--admin-listen", admin, "--state", "memory")
	r.process.Env = append(os.Environ(), environment...)
	if err := r.process.Start(); err != nil {
		return nil, err
	}
	if err := r.settle(); err != nil {
		r.stop()
		return nil, err
	}
	return r, nil
}

func freeAddress() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return l.Addr().String(), l.Close()
}

func (r *rig) stop() {
	_ = r.process.Process.Kill()
	_ = r.process.Wait()
	r.upstream.Close()
}

// settle waits until the proxy serves and has nothing left to embed.
func (r *rig) settle() error {
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if values, err := r.metrics("toolsift_index_pending"); err == nil && values[0] == 0 {
			return nil
		}
	}
	return errors.New("the proxy never settled")
}

func (r *rig) metrics(names ...string) ([]float64, error) {
	response, err := client.Get(r.admin + "/metrics")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	values := make([]float64, len(names))
	for i, name := range names {
		match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(page)
		if match == nil {
			return nil, fmt.Errorf("no metric %s", name)
		}
		if values[i], err = strconv.ParseFloat(string(match[1]), 64); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// memory describes the proxy's memory now.
func (r *rig) memory() (string, error) {
	values, err := r.metrics("go_memstats_heap_inuse_bytes", "process_resident_memory_bytes")
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("heap %.0f MB, resident %.0f MB", values[0]/1e6, values[1]/1e6), nil
}
