package lab

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

// Location is the name of the lab's cluster in CloudVision.
const Location = "lab"

// CloudVision is the simulator, listening on loopback.
type CloudVision struct {
	*cvsim.Server
	*cvsim.Listener
	// Token is the one that the simulator started with.
	Token string
}

// StartCloudVision starts a simulator. Without a token in the options, it makes one up. Call Close afterwards.
func StartCloudVision(options cvsim.Options) (*CloudVision, error) {
	if options.Token == "" {
		options.Token = rand.Text()
	}
	dir, err := os.MkdirTemp("", "lab-cloudvision-")
	if err != nil {
		return nil, err
	}
	server := cvsim.New(options)
	listener, err := server.Listen(cvsim.Loopback, filepath.Join(dir, "ca.crt"))
	if err != nil {
		_ = os.RemoveAll(dir)
		return nil, err
	}
	return &CloudVision{Server: server, Listener: listener, Token: options.Token}, nil
}

// Close stops listening and removes the certificate.
func (cv *CloudVision) Close() {
	_ = cv.Listener.Close()
	_ = os.RemoveAll(filepath.Dir(cv.CAFile))
}

// Connect gives the options of a collector that watches a cluster as its administrator and reports to a simulator.
func Connect(cluster *Cluster, cv *CloudVision) CollectorOptions {
	return CollectorOptions{Kubeconfig: cluster.Kubeconfig, Endpoint: cv.URL, CAFile: cv.CAFile, Token: cv.Token, Location: Location}
}
