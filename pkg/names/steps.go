package names

// BuiltInSteps is the stack's SSM document for a preset's node steps. The deployment comes last,
// because SSM reserves some prefixes that a deployment's name may have.
func (d Deployment) BuiltInSteps(preset string) string { return preset + "-steps-" + string(d) }
