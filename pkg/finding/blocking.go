package finding

// Blocking says whether a finding keeps a spec from being met, and so makes the apply command fail.
type Blocking int

// The ways to block.
const (
	// BlocksNothing is advice, or a trouble that passes by itself.
	BlocksNothing Blocking = iota
	// BlocksStoring means that the spec reaches for what is someone else's, as after a mistyped
	// name. The command refuses to store such a spec; in one that is stored, it blocks at once.
	BlocksStoring
	// BlocksAtOnce means that waiting will not help.
	BlocksAtOnce
	// BlocksAtEnd means that AWS will differ from the spec, though the rest of the work can be finished.
	BlocksAtEnd
	// BlocksEnding blocks only a spec with state: released or absent.
	BlocksEnding
)

// blocking has the codes that depart from the usual, which is that a critical finding blocks at once and no other does.
var blocking = map[Code]Blocking{
	NoHealthyTarget:      BlocksNothing, // a first node can't boot until its endpoint exists
	NodeUnhealthy:        BlocksNothing,
	LeftWhileFrozen:      BlocksNothing,
	RefreshCancelled:     BlocksNothing,
	FallingBehind:        BlocksNothing,
	GroupClaimed:         BlocksStoring,
	NameTaken:            BlocksStoring,
	ReplacementUnhealthy: BlocksAtOnce,
	MigrationBlocked:     BlocksAtOnce,
	MigrationFrozen:      BlocksAtOnce,
	SubnetsUnresolved:    BlocksAtEnd,
	SourceUnresolved:     BlocksAtEnd,
	AttributeRefused:     BlocksAtEnd,
	ImmutableChange:      BlocksAtEnd,
	HealthCheckUndone:    BlocksAtEnd,
	RemovalBlocked:       BlocksEnding,
}

// Blocking says how the finding blocks a spec.
func (f Finding) Blocking() Blocking {
	if how, listed := blocking[f.Code]; listed || f.Severity != Critical {
		return how
	}
	return BlocksAtOnce
}
