package plan

import "time"

// Providers keep an unused prefix for some time between these.
const shortestLife, longestLife = 5 * time.Minute, 24 * time.Hour

// warm reports whether the provider is believed to still have what was sent at the given time.
func (p *Plan) warm(sent time.Time) bool { return p.now.Sub(sent) < p.app.cache.life }

// surelyWarm reports whether any provider that cached it would. Only then is
// a miss evidence against there being a cache.
func (p *Plan) surelyWarm(sent time.Time) bool { return p.now.Sub(sent) < shortestLife }

// learnLife notes whether a prefix outlasted a pause in the application's traffic.
func (p *Plan) learnLife(first round) {
	c, pause := &p.app.cache, p.now.Sub(p.app.allSent)
	switch {
	case pause < shortestLife || pause > longestLife:
	case first.usage.CacheRead > 0:
		c.life = max(c.life, pause*5/4) // pauses vary, and a miss corrects it
	case p.warm(c.sent.since(first.tools)) && p.cacheable(p.size(first.tools)) > 0:
		c.life = max(pause/2, shortestLife)
	}
}
