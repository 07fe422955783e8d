package plan

// IsFamiliar reports whether the planner has a record of the request's caller,
// upstream, model and tools.
func (p *Plan) IsFamiliar() bool {
	s := p.step
	return p.planner.applications.View(s.Session.Scope.Caller, applicationKey(s.Request, s.application), func(*application) {})
}
