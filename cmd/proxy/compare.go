package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"toolsift/cmd/proxy/internal/compare"
	"toolsift/cmd/proxy/internal/llm"
	"toolsift/internal/config"
)

// compareFlags are the flags with which eval runs its cases on a model.
type compareFlags struct {
	limit uint
	seed  uint64
}

func (f *compareFlags) add(cmd *cobra.Command) {
	addTargetFlags(cmd)
	cmd.Flags().UintVar(&f.limit, "limit", 0, "ask the model only a random sample of this `number` of cases")
	cmd.Flags().Uint64Var(&f.seed, "seed", 1, "the `number` that decides the sample and its order")
}

// given reports whether the user has set any of the flags.
func (f *compareFlags) given(cmd *cobra.Command) bool {
	return slices.ContainsFunc([]string{"upstream", "model", "protocol", "key-env", "limit", "seed"}, cmd.Flags().Changed)
}

// compare asks a model the cases in dir, directly and through a proxy in this
// process. It may return a report of some cases beside an error.
func (f *compareFlags) compare(cmd *cobra.Command, dir string, settings config.Config) (*compare.Report, error) {
	target, err := readTarget(cmd)
	if err != nil {
		return nil, err
	}
	observer := &compare.Observer{}
	server, err := openServer(cmd, trialSettings(settings, target), observer.Record)
	if err != nil {
		return nil, err
	}
	defer server.close()
	suite, err := compare.ReadSuite(dir, settings, server.proxy.Catalogs)
	if err != nil {
		return nil, err
	}
	suite = suite.Sample(int(min(f.limit, math.MaxInt32)), f.seed)

	direct, err := llm.New(target, settings)
	if err != nil {
		return nil, err
	}
	defer direct.Close()
	viaProxy := target
	viaProxy.BaseURL = "http://" + server.traffic.Addr().String()
	proxied, err := llm.New(viaProxy, settings)
	if err != nil {
		return nil, err
	}
	defer proxied.Close()
	direct.Notices, proxied.Notices = cmd.ErrOrStderr(), cmd.ErrOrStderr()

	cases, hidden := len(suite.Cases), settings.Limits.Searches+settings.Limits.Repairs
	fmt.Fprintf(cmd.ErrOrStderr(), "Asking %s.\nThis makes %d requests, two for each case, and up to %d more for searches and repairs.\n\n",
		target, 2*cases, hidden*cases)

	ctx, stop := context.WithCancel(cmd.Context())
	served := make(chan error, 1)
	go func() { served <- server.serve(ctx) }()
	comparison := compare.Comparison{Direct: direct, Proxied: proxied, Catalogs: server.proxy.Catalogs, Observer: observer, Progress: progressWriter(cmd)}
	report, err := comparison.Run(ctx, suite)
	stop()
	return report, errors.Join(err, <-served)
}

// trialSettings returns the settings of a proxy that enforces, serves only the
// target, and leaves nothing in the user's state or trace.
func trialSettings(settings config.Config, target llm.Target) config.Config {
	settings.Upstream, settings.Upstreams = target.BaseURL, nil
	settings.Listen, settings.AdminListen = freePort, freePort
	settings.Mode, settings.ControlShare = config.Enforce, 0
	settings.State = "memory"
	settings.Trace.File = ""
	settings.LogLevel = "error" // The report tells of failed requests.
	return settings
}
