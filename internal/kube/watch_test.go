package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
)

// script answers a watch's calls, so that its retries can be followed on a fake clock.
// The end-to-end tests have the same paths against a real API server.
type script struct {
	noop.Int64Counter
	host testhost.Host
	logs *observer.ObservedLogs
	// rediscover is nil unless a test reads it.
	rediscover chan struct{}

	mu      sync.Mutex
	names   []string
	streams bool
	// expires has every continue token refused as too old.
	expires bool
	failure error
	open    *watch.RaceFreeFakeWatcher
	pages   []metav1.ListOptions
	errors  int
	seen    []string
	missing []time.Time
}

func podNamed(name string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "1"}}
}

func (s *script) list(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil {
		return nil, s.failure
	}
	if s.pages = append(s.pages, options); s.expires && options.Continue != "" {
		return nil, apierrors.NewResourceExpired("the continue token is too old")
	}
	from, _ := strconv.Atoi(options.Continue)
	to := min(from+int(options.Limit), len(s.names))
	page := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "1"}}
	for _, name := range s.names[from:to] {
		page.Items = append(page.Items, *podNamed(name))
	}
	if to < len(s.names) {
		page.Continue = strconv.Itoa(to)
	}
	return page, nil
}

func (s *script) watch(ctx context.Context, options metav1.ListOptions) (watch.Decoder, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch initial := options.SendInitialEvents != nil; {
	case s.failure != nil:
		return nil, s.failure
	case initial && !s.streams:
		return nil, apierrors.NewBadRequest("cannot stream")
	case initial:
		s.open = watch.NewRaceFreeFake()
		for _, name := range s.names {
			s.open.Add(podNamed(name))
		}
		end := podNamed("")
		end.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: "true"}
		s.open.Action(watch.Bookmark, end)
	default:
		s.open = watch.NewRaceFreeFake()
	}
	context.AfterFunc(ctx, s.open.Stop)
	return channelDecoder{s.open}, nil
}

// Add counts the watch errors.
func (s *script) Add(context.Context, int64, ...metric.AddOption) { s.then(func() { s.errors++ }) }

func (s *script) note(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = append(s.seen, line)
}

// run keeps the pods whose names begin with "keep".
func (s *script) run(t *testing.T) {
	t.Helper()
	core, logs := observer.New(zap.InfoLevel)
	s.logs = logs
	client := &Client{rediscover: s.rediscover, reporter: &reporter{Settings: Settings{Logger: zap.New(core), Host: &s.host, WatchErrors: s}, failing: map[target]error{}}}
	go Watch(t.Context(), Collection[*corev1.Pod]{client: client, target: target{resource: "pods"}, list: s.list, watch: s.watch},
		Handler[*corev1.Pod, string]{
			Trim: func(pod *corev1.Pod) *string {
				if strings.HasPrefix(pod.Name, "keep") {
					return &pod.Name
				}
				return nil
			},
			Listed:      func(names []*string) { s.note(fmt.Sprint("listed ", len(names))) },
			Changed:     func(name *string) { s.note("changed " + *name) },
			Deleted:     func(name *string) { s.note("deleted " + *name) },
			Interrupted: func(state SyncState) { s.note(map[SyncState]string{Stale: "stale", Forbidden: "forbidden"}[state]) },
			Missing:     func(since time.Time) { s.then(func() { s.missing = append(s.missing, since) }) },
		})
}

func (s *script) then(act func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	act()
}

// after lets time pass, and gives what the handler was told meanwhile, less repeats.
func (s *script) after(d time.Duration) (seen []string) {
	time.Sleep(d)
	synctest.Wait()
	s.then(func() { seen, s.seen = slices.Compact(s.seen), nil })
	return seen
}

func TestListsAreTrimmedInPagesWhereTheyCannotStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{names: append(slices.Repeat([]string{"other"}, 2*pageSize), "keep")}
		s.run(t)
		assert.Equal(t, []string{"listed 1"}, s.after(time.Second))
		require.Len(t, s.pages, 3)
		assert.Empty(t, s.pages[0].ResourceVersion, `with "0" the server may ignore the limit, or answer from an old cache`)
	})
}

func TestAWatchFollowsChangesAndOutlastsFaults(t *testing.T) {
	for name, streams := range map[string]bool{"streamed": true, "paged": false} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &script{names: []string{"keep-a", "keep-b", "other"}, streams: streams}
				s.run(t)
				assert.Equal(t, []string{"listed 2"}, s.after(time.Minute))
				s.then(func() {
					assert.Equal(t, streams, len(s.pages) == 0)
					s.open.Modify(podNamed("other"))
					s.open.Modify(podNamed("keep-a"))
					s.open.Delete(podNamed("keep-b"))
					s.names = []string{"keep-a"}
					s.open.Error(&apierrors.NewResourceExpired("too old").ErrStatus)
				})
				assert.Equal(t, []string{"changed keep-a", "deleted keep-b", "stale", "listed 1"}, s.after(time.Minute))
				assert.Zero(t, s.logs.Len(), "an expired watch is no trouble")

				for failure, want := range map[error][]string{syscall.ECONNREFUSED: {"stale"}, forbidden(): {"stale", "forbidden"}, throttled(): {"stale"}} {
					s.then(func() {
						s.failure, s.errors = failure, 0
						s.open.Stop()
					})
					assert.Equal(t, want, s.after(time.Hour))
					assert.False(t, s.host.Healthy())
					s.then(func() {
						assert.Greater(t, s.errors, 100)
						s.failure = nil
					})
					assert.Contains(t, s.after(15*time.Second), "listed 1")
					s.after(settleTime) // The longest back-off, with its jitter, leaves no room for this.
					assert.True(t, s.host.Healthy())
					assert.Len(t, s.logs.TakeAll(), 2, "one line for the trouble and one for its end")
				}
			})
		})
	}
}

func TestChangesAreMissingFromWhenAFaultMayHaveBegun(t *testing.T) {
	for name, c := range map[string]struct {
		failure error
		// since is relative to the end of the request.
		since []time.Duration
	}{
		"a watch that resumes misses nothing": {},
		"a refused connection":                {syscall.ECONNREFUSED, []time.Duration{0}},
		"429s that outlast their grace":       {throttled(), []time.Duration{0}},
		"a connection that stopped answering": {errors.New("http2: client connection lost"), []time.Duration{-45 * time.Second}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &script{streams: true}
				s.run(t)
				s.after(time.Minute)
				ended := time.Now()
				s.then(func() {
					s.failure = c.failure
					s.open.Stop()
				})
				s.after(time.Minute)
				var since []time.Duration
				s.then(func() {
					for _, at := range s.missing {
						since = append(since, at.Sub(ended))
					}
				})
				assert.Equal(t, c.since, since)
			})
		})
	}
}

func TestOnlyA404WakesDiscovery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{failure: forbidden(), rediscover: make(chan struct{}, 1)}
		s.run(t)
		s.after(time.Minute)
		assert.Empty(t, s.rediscover)
		s.then(func() { s.failure = apierrors.NewNotFound(corev1.Resource("pods"), "") })
		s.after(time.Minute)
		assert.Len(t, s.rediscover, 1)
	})
}

func throttled() error { return apierrors.NewTooManyRequests("later", 1) }

func TestABrief429IsNoTrouble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{failure: throttled(), streams: true}
		s.run(t)
		assert.Empty(t, s.after(refusalGrace/2))
		s.then(func() { s.failure = nil })
		assert.Equal(t, []string{"listed 0"}, s.after(time.Minute))
		s.then(func() { s.open.Error(&apierrors.NewTooManyRequests("later", 1).ErrStatus) })
		assert.Empty(t, s.after(time.Minute))
		assert.Zero(t, s.logs.Len()+s.errors)
	})
}

func TestAnOptionalWatchThatIsOnlyForbiddenAgainLeavesTheStatusHealthy(t *testing.T) {
	var host testhost.Host
	r := &reporter{Settings: Settings{Logger: zap.NewNop(), Host: &host, WatchErrors: noop.Int64Counter{}}, failing: map[target]error{}}
	optional := target{resource: "replicasets", optionalGroup: "kinds"}
	r.failed(optional, syscall.ECONNREFUSED)
	assert.False(t, host.Healthy())
	r.failed(optional, forbidden())
	assert.True(t, host.Healthy())
}

func forbidden() error { return apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("no")) }

func TestA403IsBelievedAtOnceOnlyBeforeTheFirstList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{failure: forbidden()}
		s.run(t)
		assert.Equal(t, []string{"forbidden"}, s.after(0))
		for range 2 {
			s.then(func() { s.failure = nil })
			assert.Contains(t, s.after(time.Minute), "listed 0")
			s.then(func() {
				s.failure = forbidden()
				s.open.Stop()
			})
			assert.Equal(t, []string{"stale"}, s.after(forbiddenGrace-1))
			assert.Contains(t, s.after(time.Minute), "forbidden")
		}
	})
}

func TestA429ThatIsSlowToComeIsReportedToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{streams: true, names: []string{"keep"}}
		s.run(t)
		s.after(2 * time.Second)
		for range 5 {
			s.after(time.Second + settleTime)
			s.then(func() { s.open.Error(&apierrors.NewTooManyRequests("later", 1).ErrStatus) })
		}
		assert.Equal(t, 1, s.logs.FilterMessageSnippet("Cannot read").Len())
	})
}

func TestAListWhosePagesKeepExpiringStillEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{expires: true}
		for i := range 3 * pageSize * pageGrowth {
			s.names = append(s.names, fmt.Sprint("keep-", i))
		}
		s.run(t)
		synctest.Wait()
		assert.Equal(t, []string{fmt.Sprint("listed ", len(s.names))}, s.seen)
		assert.Equal(t, 2, s.logs.FilterMessageSnippet("A list expired").Len())
	})
}
