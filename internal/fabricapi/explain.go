package fabricapi

import (
	"slices"
	"strings"
	"time"
)

// Name is what a person asks to have explained: namespace/name, a bare name, an id or an alias.
type Name struct{ Namespace, Name string }

// ParseName splits at the first slash.
func ParseName(text string) Name {
	if namespace, name, found := strings.Cut(text, "/"); found {
		return Name{namespace, name}
	}
	return Name{Name: text}
}

// Matches reports whether it names an object, or one of its ids and aliases.
func (n Name) Matches(namespace, name string, ids ...string) bool {
	if n.Namespace != "" {
		return n.Namespace == namespace && n.Name == name
	}
	return n.Name == name || namespace == "" && n.Name == ShortName(name) || slices.Contains(ids, n.Name)
}

// SubjectType is what a name turned out to be.
type SubjectType string

// The types of subject.
const (
	SubjectJob  SubjectType = "job"
	SubjectPod  SubjectType = "pod"
	SubjectNode SubjectType = "node"
	// SubjectUnknown is a name that no component has found. Receivers may still say why they have not.
	SubjectUnknown SubjectType = "unknown"
)

// Subject is a job, pod or node. What several components have found of one is merged before any explains it.
type Subject struct {
	Type      SubjectType `json:"type"`
	Kind      string      `json:"kind,omitempty"`
	Cluster   string      `json:"cluster,omitempty"`
	Namespace string      `json:"namespace,omitempty"`
	Name      string      `json:"name"`
	// UID is that of its object, if it has one.
	UID string `json:"uid,omitempty"`
	// Alias is the first of a job's aliases, which tells it from others of its name.
	Alias string `json:"alias,omitempty"`
	// JobKey is the key in snapshots of the job, or of the pod's job, if that is known.
	JobKey string `json:"-"`
	// RunID is the id of that job's open or last run, if it has had one.
	RunID string `json:"run_id,omitempty"`
}

// State is where a subject stands in one component.
type State string

// The states of a step.
const (
	Seen    State = "seen"
	NotSeen State = "not_seen"
	// HeldBack waits for something outside, such as a watch or a backend.
	HeldBack State = "held_back"
	// Waiting waits for a timer or for its pods.
	Waiting State = "waiting"
	Blocked State = "blocked"
	Skipped State = "skipped"
	// Reported has been passed on by the processor, and Recorded is in the history.
	Reported State = "reported"
	Recorded State = "recorded"
	// Rejected is a record that the server will not take. Its text is "refused", as in the log and the metrics.
	Rejected  State = "refused"
	Delivered State = "delivered"
	// Leftover is a pod that outlives its finished job.
	Leftover State = "leftover"
)

// Step is one thing that a component has to say of a subject.
type Step struct {
	// Component is filled in by the extension.
	Component string `json:"component"`
	State     State  `json:"state"`
	// Reason is a name, the same as in the log and the metrics where they have one.
	Reason string `json:"reason,omitempty"`
	// Detail is a sentence for a person. It has no times, which the reader is shown in their own zone.
	Detail string `json:"detail"`
	// Names has those that Detail lists, such as pods.
	Names []string `json:"names,omitempty"`
	// Since is when it came to be so, and Until when a wait ends at the latest.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Fix says what to do, if there is anything.
	Fix string `json:"fix,omitempty"`
}

// Brief is Detail with only the first few of a long list of names.
func (s Step) Brief() string { return brief(s.Detail, s.Names) }

// Explanation is the answer to Explain.
type Explanation struct {
	// Subjects has all that bear the name.
	Subjects []Explained `json:"subjects"`
	// Candidates are what may have been meant by an unknown name.
	Candidates []string `json:"candidates,omitempty"`
}

// Explained is a subject with its steps, in the order of the pipeline.
type Explained struct {
	Subject
	Steps []Step `json:"steps"`
}
