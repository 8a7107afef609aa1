package interfacestate

import "strings"

// LLDP is what a physical port hears.
type LLDP struct {
	State LLDPState `json:"state"`
	// Neighbor is set if the state is Heard or Stale.
	Neighbor
	// Candidates has some of the neighbours of an Ambiguous port.
	Candidates []string `json:"candidates,omitempty"`
	// Cause says why a Silent port may be so.
	Cause string `json:"cause,omitempty"`
	// Taken is set if a Stale or Silent port has not been able to hear since a pod took it from the host.
	Taken bool `json:"taken,omitempty"`
}

// LLDPState says whether a port knows its neighbour.
type LLDPState string

// The states of a port.
const (
	Heard LLDPState = "heard"
	// Stale has the last neighbour, which is no longer heard.
	Stale LLDPState = "stale"
	// Ambiguous hears several neighbours, of which none is likelier to be its switch.
	Ambiguous LLDPState = "ambiguous"
	// Silent has never heard one.
	Silent LLDPState = "silent"
)

// Neighbor is the far end of a cable.
type Neighbor struct {
	// Switch and Port are its names, chosen from the values below.
	Switch string `json:"switch,omitempty"`
	Port   string `json:"port,omitempty"`

	ChassisID         string `json:"chassisId,omitempty"`
	ChassisIDSubtype  int    `json:"chassisIdSubtype,omitempty"`
	PortID            string `json:"portId,omitempty"`
	PortIDSubtype     int    `json:"portIdSubtype,omitempty"`
	PortDescription   string `json:"portDescription,omitempty"`
	SystemName        string `json:"systemName,omitempty"`
	ManagementAddress string `json:"managementAddress,omitempty"`
	// Forwards is set if it says that it is a bridge or a router.
	Forwards bool `json:"forwards,omitempty"`
}

// String gives the switch and the port as the cabling annotation has them.
func (n Neighbor) String() string { return n.Switch + ":" + n.Port }

// Detail says for a person what lies behind the state.
func (l *LLDP) Detail() string {
	switch l.State {
	case Silent:
		return l.Cause
	case Ambiguous:
		return strings.Join(l.Candidates, ", ")
	}
	return l.String()
}
