package incidents

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/simnic"
)

// step is how finely the story is played. It is no multiple of the agent's interval.
const step = 7 * time.Second

// story is an incident: one job that a fault hurts, and another, on leaves of its own, that none touches.
type story struct {
	*rand.Rand
	cluster *cluster
	began   time.Time
	// events happen once, and flows at each step between two times.
	events []event
	flows  []flow

	victim, bystander *job
	// cause names what broke, and culprit is the port, node or switch that is to blame. fate says what became of the bystander.
	cause, culprit, fate string
}

type event struct {
	at time.Duration
	do func()
}

type flow struct {
	from, until time.Duration
	port        *port
	event       simnic.Event
	perSecond   float64
}

func (s *story) at(at time.Duration, do func()) { s.events = append(s.events, event{at, do}) }

func (s *story) raise(ports []*port, event simnic.Event, perSecond float64, from, until time.Duration) {
	for _, p := range ports {
		// No two ports are alike, whatever they share.
		s.flows = append(s.flows, flow{from, until, p, event, perSecond * (0.6 + 0.8*s.Float64())})
	}
}

// spread gives every order of magnitude in a range the same chance.
func (s *story) spread(least, most float64) float64 { return least * math.Pow(most/least, s.Float64()) }

func (s *story) seconds(least, most int) time.Duration {
	return time.Duration(least+s.IntN(most-least+1)) * time.Second
}

func (s *story) chance(p float64) bool { return s.Float64() < p }

func pick[T any](s *story, among []T) T { return among[s.IntN(len(among))] }

func newStory(c *cluster, seed uint64) *story {
	s := &story{Rand: rand.New(rand.NewPCG(seed, 0)), cluster: c}
	driver, rails := pick(s, []simnic.Driver{simnic.MLX5(), simnic.MLX5(), simnic.BNXT(), simnic.ICE(), simnic.Ionic(), simnic.Plain()}), pick(s, []int{1, 2, 4})
	ours, theirs := c.addNodes("a", 4+s.IntN(5), rails, driver), c.addNodes("b", 2+s.IntN(4), rails, driver)
	c.start()
	s.began = time.Now()

	start := s.seconds(150, 200)
	s.at(start, func() { s.victim, s.bystander = c.submit("victim", ours), c.submit("bystander", theirs) })
	breaks := start + s.seconds(240, 480)
	end := s.breakSomething(ours, driver, breaks)
	s.addNoise(portsOf(ours), start, end)
	s.addNoise(portsOf(theirs), start, s.endBystander(theirs, start+s.seconds(300, 700)))
	s.addDistractions(ours, theirs, start, breaks)
	return s
}

func portsOf(nodes []*node) (ports []*port) {
	for _, n := range nodes {
		ports = append(ports, n.ports...)
	}
	return ports
}

// addNoise is a fabric that is busy, and well.
func (s *story) addNoise(ports []*port, from, until time.Duration) {
	const bitsPerSecond, microseconds = 4e11, 1e6
	s.raise(ports, simnic.CongestionNotices, s.spread(10, 1e5), from, until)
	s.raise(ports, simnic.PausedMicroseconds, s.spread(0.001, 0.25)*microseconds, from, until)
	s.raise(ports, simnic.Retransmits, s.spread(0.01, 8), from, until)
	s.raise(ports, simnic.AckTimeouts, s.spread(0.001, 0.3), from, until)
	s.raise(ports, simnic.Discards, s.spread(0.001, 2), from, until)
	for _, p := range ports {
		s.raise([]*port{p}, simnic.CorrectedBits, s.spread(1e-12, 1e-5)*bitsPerSecond, 0, until)
		s.raise([]*port{p}, simnic.BadFrames, s.spread(1e-5, 2e-3), 0, until)
	}
	for at := from + s.seconds(30, 300); at < until; at += s.seconds(60, 400) {
		// Many send to one, as for a checkpoint, or all send at once.
		hit, over := ports, min(at+s.seconds(5, 40), until)
		if s.chance(0.6) {
			hit = pick(s, ports).node.ports
		}
		s.raise(hit, simnic.PausedMicroseconds, s.spread(0.1, 0.5)*microseconds, at, over)
		s.raise(hit, simnic.CongestionNotices, s.spread(1e4, 1e6), at, over)
		s.raise(hit, simnic.Retransmits, s.spread(1, 100), at, over)
	}
}

// breakSomething decides the victim's fault and what follows from it, and gives the job's end.
func (s *story) breakSomething(nodes []*node, driver simnic.Driver, at time.Duration) (end time.Duration) {
	const forever = time.Hour
	all := portsOf(nodes)
	bad := pick(s, all)
	onLeaf := slices.DeleteFunc(slices.Clone(all), func(p *port) bool { return p.leaf != bad.leaf })
	// A collective that has lost a peer fails within seconds, or hangs until its watchdog ends it.
	firstLoss := at + pick(s, []time.Duration{s.seconds(15, 60), s.seconds(60, 600)})
	down := func(ports []*port, from, length time.Duration) {
		for _, p := range ports {
			late := s.seconds(0, 4)
			s.at(from+late, p.Down)
			s.at(from+late+length, p.Up)
		}
	}
	causes := []string{"a cable that is pulled", "a link that flaps", "a dirty optic", "a link that trains slower", "a leaf that reboots", "a port that drops"}
	if driver.Counts(simnic.PauseStorms) {
		causes = append(causes, "a NIC that stalls")
	}
	if len(bad.node.ports) > 1 {
		causes = append(causes, "a node that loses its cards")
	}
	switch s.cause, s.culprit = pick(s, causes), bad.String(); s.cause {
	case "a cable that is pulled":
		down([]*port{bad}, at, forever)
	case "a link that flaps":
		for flap := at; flap < firstLoss; flap += s.seconds(12, 150) {
			down([]*port{bad}, flap, s.seconds(1, 7))
		}
	case "a dirty optic":
		s.raise([]*port{bad}, simnic.BadFrames, s.spread(0.2, 5000), at, forever)
		s.raise([]*port{bad}, simnic.CorrectedBits, s.spread(1e6, 2e8), at, forever)
	case "a link that trains slower":
		down([]*port{bad}, at, s.seconds(2, 20))
		s.at(at+time.Second, func() { bad.Show("net/speed", pick(s, []string{"200000", "100000"})) })
	case "a leaf that reboots":
		s.culprit = bad.leaf
		down(onLeaf, at, s.seconds(120, 600))
	case "a port that drops":
		s.raise([]*port{bad}, simnic.Discards, s.spread(50, 1e5), at, firstLoss)
	case "a NIC that stalls":
		s.raise([]*port{bad}, simnic.PauseStorms, s.spread(0.1, 1), at, forever)
		s.raise(onLeaf, simnic.PausedMicroseconds, s.spread(3e5, 7e5), at, firstLoss)
	case "a node that loses its cards":
		s.culprit = bad.node.name
		down(bad.node.ports, at, forever)
	}
	// The peers notice more than the port itself does.
	peers := pick(s, [][]*port{all, onLeaf, {pick(s, onLeaf)}})
	s.raise(peers, simnic.Retransmits, s.spread(5, 5000), at, firstLoss)
	s.raise(peers, simnic.AckTimeouts, s.spread(0.1, 50), at, firstLoss)
	// The first pod to give up is as often a peer's.
	first := pick(s, []*node{bad.node, pick(s, nodes)})
	end = s.losePod(nodes, first, firstLoss, func() { s.victim.exit(first, 1) })
	s.at(end, func() { s.victim.end(1) })
	return end
}

// losePod has the other pods call in vain for one that has ended, and gives when they give up.
func (s *story) losePod(nodes []*node, lost *node, at time.Duration, exit func()) (end time.Duration) {
	others := portsOf(slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n == lost }))
	if s.chance(0.3) {
		others = others[:1] // In a ring, only its neighbour sends to it.
	}
	// A container ends a little later than its process.
	died, end := at-s.seconds(0, 10), at+s.seconds(3, 90)
	s.at(at, exit)
	s.raise(others, simnic.Retransmits, s.spread(20, 5000), died, end)
	s.raise(others, simnic.AckTimeouts, s.spread(1, 100), died, end)
	s.raise(others, simnic.RetriesExceeded, s.spread(0.05, 2), died, end)
	return end
}

func (s *story) endBystander(nodes []*node, at time.Duration) (end time.Duration) {
	if s.fate = pick(s, []string{"completes", "runs out of memory"}); s.fate == "completes" {
		s.at(at, func() { s.bystander.end(0) })
		return at
	}
	lost := pick(s, nodes)
	end = s.losePod(nodes, lost, at, func() { s.bystander.exit(lost, 137) })
	s.at(end, func() { s.bystander.end(1) })
	return end
}

// addDistractions adds what is real, and not the cause.
func (s *story) addDistractions(ours, theirs []*node, start, breaks time.Duration) {
	anyPort := func() *port { return pick(s, portsOf(slices.Concat(ours, theirs))) }
	if p := anyPort(); s.chance(0.4) {
		// It is mended before the jobs come.
		s.at(s.seconds(0, 60), func() { p.Count(simnic.LinkLosses, 3) })
	}
	if p, at := pick(s, portsOf(ours)), start+s.seconds(0, 60); s.chance(0.25) {
		// The victim lives through it.
		if s.chance(0.5) {
			s.at(at, func() { p.Count(simnic.LinkLosses, 1) })
		} else {
			s.raise([]*port{p}, simnic.BadFrames, s.spread(1, 20), at, at+s.seconds(7, 30))
		}
	}
	if s.chance(0.1) {
		// It has been a little dirty for long, and jobs get by on it.
		s.raise([]*port{pick(s, portsOf(ours))}, simnic.BadFrames, s.spread(0.2, 2), 0, time.Hour)
	}
	if s.chance(0.2) {
		s.at(start+s.seconds(0, 600), anyPort().Reset)
	}
	if n, at := anyPort().node, s.seconds(0, 600); s.chance(0.2) {
		s.at(at, func() { n.stopAgent() })
		s.at(at+s.seconds(2, 20), n.startAgent)
	}
	if at := breaks - s.seconds(0, 120); s.chance(0.2) {
		s.at(at, s.cluster.stop)
		s.at(at+s.seconds(10, 130), s.cluster.start)
	}
}

// play returns two minutes after both jobs have ended.
func (s *story) play() {
	slices.SortStableFunc(s.events, func(a, b event) int { return int(a.at - b.at) })
	var quiet time.Duration
	for now := time.Duration(0); quiet < 2*time.Minute; now += step {
		for ; len(s.events) > 0 && s.events[0].at < now+step; s.events = s.events[1:] {
			time.Sleep(time.Until(s.began.Add(s.events[0].at)))
			s.events[0].do()
		}
		time.Sleep(time.Until(s.began.Add(now + step)))
		for _, f := range s.flows {
			if part := min(f.until, now+step) - max(f.from, now); part > 0 {
				f.port.Count(f.event, uint64(f.perSecond*part.Seconds()*(0.5+s.Float64())+s.Float64()))
			}
		}
		if s.victim != nil && len(s.victim.pods)+len(s.bystander.pods) == 0 {
			quiet += step
		}
	}
}
