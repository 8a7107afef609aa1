package outbox

// SkipReason says why a job lacks the list that it needs. The values are those of the skipped_jobs metric.
type SkipReason string

// The reasons for which a job is skipped.
const (
	SkipNoFabricNIC    SkipReason = "no_fabric_nic"
	SkipUnresolvedNICs SkipReason = "unresolved_nics"
	SkipNoNodes        SkipReason = "no_nodes"
	// SkipNoList is given by the migration, and lasts until the job's next record.
	SkipNoList SkipReason = "no_list"
)

func (u *Update) skipReason(lacking ListKind) SkipReason {
	switch {
	case lacking == NodeList:
		return SkipNoNodes
	case u.unresolvedNICs:
		return SkipUnresolvedNICs
	}
	return SkipNoFabricNIC
}

// Cause is a clause about the job.
func (r SkipReason) Cause() string {
	switch r {
	case SkipNoFabricNIC:
		return "it has no fabric NIC"
	case SkipUnresolvedNICs:
		return "it asked for fabric NICs, but none has a usable MAC"
	case SkipNoNodes:
		return "it names no node"
	default:
		return "it lacks the list that `allocation` asks for"
	}
}

// NewSkip says why the update's job is skipped, if it is and was not before.
func (u *Update) NewSkip() (reason SkipReason, isNew bool) {
	return u.skipReason(u.prefers), u.Admission == NewlySkipped
}
