package audit

// Reading makes full audits decode only so many of the newest instants, so that a short timeline counts as long.
func (r Request) Reading(instants int) Request {
	r.window = instants
	return r
}
