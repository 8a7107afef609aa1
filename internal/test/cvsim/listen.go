package cvsim

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"
)

// Loopback is the address of a free port on this machine.
const Loopback = "127.0.0.1:0"

// Listener serves the API over TLS.
type Listener struct {
	// URL is the exporter's endpoint.
	URL string
	// CAFile is the exporter's tls::ca_file.
	CAFile string

	server *http.Server
	ended  chan struct{}
}

// Listen serves on address with a new self-signed certificate, which it writes to caFile.
// The certificate is good for localhost, the address itself, and any further hosts.
func (s *Server) Listen(address, caFile string, hosts ...string) (*Listener, error) {
	socket, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, err
	}
	own, _, _ := net.SplitHostPort(socket.Addr().String())
	certificate, err := selfSign(append([]string{"localhost", "127.0.0.1", "::1", own}, hosts...))
	if err == nil {
		err = os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}), 0o600)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("making a certificate: %w", err), socket.Close())
	}
	listener := &Listener{
		URL:    "https://" + socket.Addr().String(),
		CAFile: caFile,
		ended:  make(chan struct{}),
		server: &http.Server{
			Handler:           s,
			TLSConfig:         &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12},
			ReadHeaderTimeout: time.Minute,
			// Clients that are killed in the middle of a handshake are routine here.
			ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		},
	}
	go func() {
		defer close(listener.ended)
		_ = listener.server.ServeTLS(socket, "", "") // It returns when Close is called.
	}()
	return listener, nil
}

// Close stops listening and drops all connections. The server keeps its state.
func (l *Listener) Close() error {
	err := l.server.Close()
	<-l.ended
	return err
}

func selfSign(hosts []string) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "CloudVision simulator"},
		NotBefore:             time.Now().AddDate(0, 0, -1),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
