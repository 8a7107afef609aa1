package statestore

import "context"

// Status says whether a store takes writes.
type Status struct {
	// Extension is the id of the storage extension, or "" if the state is only in memory.
	Extension string
	// Remote is set if that is a database.
	Remote     bool
	WriteError error
}

// Probe writes the format version again. So small a write may fit where the last real one did not, so that counts too.
func (s *Store) Probe(ctx context.Context) Status {
	status := Status{Extension: s.name, WriteError: s.wrap(s.writeVersion(ctx, s.owner.formatVersion()))}
	_, status.Remote = s.client.(RemoteClient)
	if last := s.lastWriteError.Load(); last != nil {
		status.WriteError = *last
	}
	return status
}
