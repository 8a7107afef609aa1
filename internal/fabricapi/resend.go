package fabricapi

// Keys names runs by their ids, and nodes by their names in Kubernetes.
type Keys struct{ Runs, Nodes []string }

// Resent is the answer to Resend. It counts what is on its way.
type Resent struct {
	Jobs  int `json:"jobs"`
	Nodes int `json:"nodes"`
}
