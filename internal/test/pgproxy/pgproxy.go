// Package pgproxy stands between a client and a real PostgreSQL on loopback, and breaks their connections on request.
// The client must not use TLS.
package pgproxy

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
)

// Fault is what becomes of a request. With each, the client finds its connection closed.
type Fault int

// The faults.
const (
	// LoseRequest delivers all but the message that commits.
	LoseRequest Fault = iota + 1
	// LoseReply closes the connection once the server has committed.
	LoseReply
	// Delay keeps the request back until Deliver.
	Delay
)

// Trap is a fault that waits for the next statement whose text or parameters have all of Texts.
type Trap struct {
	Texts []string
	Fault Fault
	// ThenCut keeps the client from finding out what happened.
	ThenCut bool

	sprung, deliver, delivered chan struct{}
}

// Sprung is closed once a request has met the fault.
func (t *Trap) Sprung() <-chan struct{} { return t.sprung }

// Deliver passes a delayed request on, and waits for the server's reply.
func (t *Trap) Deliver() {
	close(t.deliver)
	<-t.delivered
}

// Proxy listens on loopback.
type Proxy struct {
	listener net.Listener
	server   string
	closed   context.Context
	close    context.CancelFunc
	running  sync.WaitGroup
	trap     atomic.Pointer[Trap]

	mu sync.Mutex
	// connected is closed unless the proxy is cut.
	connected chan struct{}
}

// Start leads to the server at the given address. Call Close afterwards.
func Start(ctx context.Context, server string) (*Proxy, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, server: server, connected: make(chan struct{})}
	p.closed, p.close = context.WithCancel(context.WithoutCancel(ctx))
	p.Restore()
	p.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.serve(client) })
		}
	})
	return p, nil
}

// Address is host:port.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

// Close ends all connections.
func (p *Proxy) Close() {
	p.close()
	_ = p.listener.Close()
	p.running.Wait()
}

// Set arms a trap, in place of any other.
func (p *Proxy) Set(trap Trap) *Trap {
	trap.sprung, trap.deliver, trap.delivered = make(chan struct{}), make(chan struct{}), make(chan struct{})
	p.trap.Store(&trap)
	return &trap
}

// Cut holds back all bytes, as a network does that has lost its route. They arrive after Restore.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.connected:
		p.connected = make(chan struct{})
	default:
	}
}

// Restore undoes Cut.
func (p *Proxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.connected:
	default:
		close(p.connected)
	}
}

func (p *Proxy) pass(to net.Conn, data []byte) error {
	p.mu.Lock()
	connected := p.connected
	p.mu.Unlock()
	select {
	case <-connected:
	case <-p.closed.Done():
	}
	_, err := to.Write(data)
	return err
}

// connection is one client's.
type connection struct {
	client, server net.Conn
	// muted keeps replies from the client, and replied is closed after the first of those or the server's end.
	muted   atomic.Bool
	replied chan struct{}
}

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(p.closed, "tcp", p.server)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(p.closed, func() { _, _ = client.Close(), server.Close() })()
	c := &connection{client: client, server: server, replied: make(chan struct{})}
	p.running.Go(func() { p.passReplies(c) })

	request, err := readMessage(client, nil, 0)
	for err == nil && p.pass(server, request) == nil {
		var executes bool
		if request, executes, err = readRequest(client); err != nil || !executes {
			continue
		}
		if trap := p.trap.Load(); trap != nil && trap.fits(request) && p.trap.CompareAndSwap(trap, nil) {
			p.spring(trap, c, request)
			return
		}
	}
}

func (p *Proxy) passReplies(c *connection) {
	defer c.client.Close()
	defer close(c.replied)
	for buffer := make([]byte, 64<<10); ; {
		n, err := c.server.Read(buffer)
		if err != nil || c.muted.Load() || p.pass(c.client, buffer[:n]) != nil {
			return
		}
	}
}

func (t *Trap) fits(request []byte) bool {
	for _, text := range t.Texts {
		if !bytes.Contains(request, []byte(text)) {
			return false
		}
	}
	return true
}

func (p *Proxy) spring(trap *Trap, c *connection, request []byte) {
	const syncLength = 5
	defer close(trap.delivered)
	if c.muted.Store(true); trap.ThenCut {
		p.Cut()
	}
	switch trap.Fault {
	case LoseRequest:
		_, _ = c.server.Write(request[:len(request)-syncLength])
		close(trap.sprung)
	case LoseReply:
		_, _ = c.server.Write(request)
		<-c.replied
		close(trap.sprung)
	case Delay:
		_ = c.client.Close()
		close(trap.sprung)
		select {
		case <-trap.deliver:
		case <-p.closed.Done():
		}
		_, _ = c.server.Write(request)
		<-c.replied
	}
}

// readRequest reads up to the message that the server answers.
func readRequest(from io.Reader) (request []byte, executes bool, err error) {
	for {
		start := len(request)
		if request, err = readMessage(from, request, 1); err != nil {
			return nil, false, err
		}
		const parseBindDescribeExecuteClose = "PBDEC"
		kind := request[start]
		if executes = executes || kind == 'E'; strings.IndexByte(parseBindDescribeExecuteClose, kind) < 0 {
			return request, executes, nil
		}
	}
}

// readMessage appends a message. All but a connection's first have one byte for their type before their length.
func readMessage(from io.Reader, to []byte, typeLength int) ([]byte, error) {
	const lengthLength = 4
	header := make([]byte, typeLength+lengthLength)
	if _, err := io.ReadFull(from, header); err != nil {
		return nil, err
	}
	body := make([]byte, binary.BigEndian.Uint32(header[typeLength:])-lengthLength)
	_, err := io.ReadFull(from, body)
	return append(append(to, header...), body...), err
}
