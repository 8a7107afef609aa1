package fabricapi

// Status is the result of a check.
type Status string

// The results of a check.
const (
	OK Status = "ok"
	// Warning may be as intended.
	Warning Status = "warning"
	Failed  Status = "failed"
	// NotVerified could not be tried, which is no failure.
	NotVerified Status = "not_verified"
)

// Check is one part of the set-up.
type Check struct {
	// Component is filled in by the extension.
	Component string `json:"component"`
	// Name says what was checked, such as "permissions". Several checks may have the same.
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Names has those that Detail lists, such as nodes.
	Names []string `json:"names,omitempty"`
	// Fix is set for every failure and warning.
	Fix string `json:"fix,omitempty"`
}

// Brief is Detail with only the first few of a long list of names.
func (c Check) Brief() string { return brief(c.Detail, c.Names) }

// Report is the answer to Check.
type Report struct {
	// OK says that no check has failed.
	OK     bool    `json:"ok"`
	Checks []Check `json:"checks"`
}

// FixByCheck is the fix of a step whose cause a check names.
const FixByCheck = "Run `fabricctl check`"
