package promise

import "slices"

// MustBeHeld says that the story is about to store a spec that cuts traffic, and that nobody approves it.
func (c *Checker) MustBeHeld(text string) {
	defer c.lock()()
	c.unapproved = append(c.unapproved, text)
}

// PathIntact reports whether the client is connecting, through a balancer that admits it and that nobody has damaged.
func (c *Checker) PathIntact() bool {
	defer c.lock()()
	c.look()
	return c.client.traffic != nil && c.clientPath().built && len(c.handEdits) == 0
}

func (c *Checker) unapprovedInEffect() bool {
	return len(c.specs) > 0 && slices.Contains(c.unapproved, c.specs[len(c.specs)-1].text)
}

func (c *Checker) judgeEdits() {
	if c.unapprovedInEffect() {
		c.breach(BadChangeStops, "an edit that cuts traffic was accepted with no approval")
	}
}
