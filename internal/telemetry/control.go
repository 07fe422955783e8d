package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"

	"toolsift/internal/telemetry/control"
	"toolsift/internal/telemetry/interval"
)

// InControl reports whether the request belongs to the control group. It then says
// nothing of what routing saves or misses, except in the comparison.
func (r *Request) InControl() bool { return r.Group != nil && r.Group.Control }

var (
	controlConversations = prometheus.NewDesc("control_conversations", "Conversations in the comparison with the control group.", []string{"group"}, nil)
	controlTooFew        = prometheus.NewDesc("control_too_few", "1 while a group has too few conversations for a figure, which then has no other series.", []string{"figure", "currency"}, nil)
	controlMean          = prometheus.NewDesc("control_mean", "A figure's mean per conversation, with its 95% interval.", []string{"figure", "currency", "group", "bound"}, nil)
	controlDifference    = prometheus.NewDesc("control_difference", "The routed conversations' mean less the control group's, with its 95% interval.", []string{"figure", "currency", "bound"}, nil)
	controlSaving        = prometheus.NewDesc("control_saving_ratio", "The share of the control group's cost that routing saves, with its 95% interval.", []string{"figure", "currency", "bound"}, nil)
	controlRecall        = prometheus.NewDesc("control_recall_ratio", "The share of the control group's called tools that toolsift would have sent, with its 95% interval.", []string{"bound"}, nil)
)

// comparisonCollector exports the comparison that it returns, if there is one.
type comparisonCollector func() *control.Comparison

func (comparisonCollector) Describe(descriptions chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{controlConversations, controlTooFew, controlMean, controlDifference, controlSaving, controlRecall} {
		descriptions <- d
	}
}

func (read comparisonCollector) Collect(metrics chan<- prometheus.Metric) {
	c := read()
	if c == nil {
		return
	}
	gauge := func(d *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
	}
	estimate := func(d *prometheus.Desc, e *interval.Estimate, labels ...string) {
		if e != nil {
			gauge(d, e.Value, append(labels, "value")...)
			gauge(d, e.Low, append(labels, "low")...)
			gauge(d, e.High, append(labels, "high")...)
		}
	}
	gauge(controlConversations, float64(c.Conversations.Control), "control")
	gauge(controlConversations, float64(c.Conversations.Routed), "routed")
	estimate(controlRecall, c.Recall.Estimate)
	for _, f := range c.Figures {
		name := string(f.Name)
		gauge(controlTooFew, map[control.Verdict]float64{control.TooFew: 1}[f.Verdict], name, f.Currency)
		estimate(controlMean, f.Control, name, f.Currency, "control")
		estimate(controlMean, f.Routed, name, f.Currency, "routed")
		estimate(controlDifference, f.Difference, name, f.Currency)
		estimate(controlSaving, f.Saving, name, f.Currency)
	}
}
