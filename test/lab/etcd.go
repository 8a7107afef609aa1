package lab

// EtcdURL is where the cluster's etcd serves clients.
func (c *Cluster) EtcdURL() string { return "http://" + c.etcdPort.Address() }
