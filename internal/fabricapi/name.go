package fabricapi

import "strings"

// FullName joins a namespace, which may be empty, and a name.
func FullName(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "/" + name
}

// FirstAlias gives the one that the job's scheduler prints, or "".
func FirstAlias(aliases []string) string {
	if len(aliases) == 0 {
		return ""
	}
	return aliases[0]
}

// WithAlias adds an alias, which may be empty, to a name that other jobs may have too. The result is only for reading.
func WithAlias(name, alias string) string {
	if alias == "" {
		return name
	}
	return name + " (" + alias + ")"
}

// ShortName gives train for train@gpu, as a job without a namespace may have its queue after its name.
func ShortName(name string) string {
	short, _ := CutScope(name)
	return short
}

// InCluster narrows a name to a cluster, which may be empty, as a Query takes it.
func InCluster(name, cluster string) string {
	if cluster == "" {
		return name
	}
	return name + "@" + cluster
}

// Scope is the cluster that a name was narrowed to, if any. "name@" picks what names no cluster.
type Scope struct {
	Cluster string
	Set     bool
}

// CutScope takes the @cluster off a name.
func CutScope(typed string) (name string, s Scope) {
	if i := strings.LastIndex(typed, "@"); i >= 0 {
		return typed[:i], Scope{typed[i+1:], true}
	}
	return typed, Scope{}
}

// Has reports whether the name may mean something in that cluster.
func (s Scope) Has(cluster string) bool { return !s.Set || strings.EqualFold(s.Cluster, cluster) }

// Suffix is what CutScope took off.
func (s Scope) Suffix() string {
	if !s.Set {
		return ""
	}
	return "@" + s.Cluster
}
