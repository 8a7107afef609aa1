package fabricapi

import "strings"

// FullName joins a namespace, which may be empty, and a name.
func FullName(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "/" + name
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
