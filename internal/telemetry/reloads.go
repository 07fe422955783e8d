package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Reloads says what the config file and the skills have that is not in force.
type Reloads struct {
	// ConfigErr and SkillsErr say why the last good version stays.
	ConfigErr, SkillsErr error
	// NeedRestart names the changed settings that only a restart applies.
	NeedRestart []string
}

// ShowReloads adds gauges that call read when the metrics are read.
func (m *Metrics) ShowReloads(read func() Reloads) {
	factory := promauto.With(m.registry)
	failing := func(source string, err func() error) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "toolsift_reload_failing", ConstLabels: prometheus.Labels{"source": source},
			Help: "1 while the config file or the skills are refused, and their last good version stays.",
		}, func() float64 {
			if err() != nil {
				return 1
			}
			return 0
		})
	}
	failing("config", func() error { return read().ConfigErr })
	failing("skills", func() error { return read().SkillsErr })
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "toolsift_settings_awaiting_restart", Help: "Settings that have changed in the config file, and that only a restart applies.",
	}, func() float64 { return float64(len(read().NeedRestart)) })
}
