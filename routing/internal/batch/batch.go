// Package batch joins the texts of waiting requests into few calls of an
// embedding model. A request that finds the model idle is sent at once.
package batch

import (
	"context"
	"sync"
)

// One call takes waiting jobs up to these limits, and always at least one job.
const (
	maxTexts = 32
	maxBytes = 2 << 10
)

// Func returns one vector for each text.
type Func func(texts []string) ([][]float32, error)

// Queue runs a Func for many goroutines, with a bounded number of calls at a time.
type Queue struct {
	embed   Func
	isolate func(error) bool
	workers sync.WaitGroup

	mu      sync.Mutex
	idle    int
	waiting []*job
}

type job struct {
	abandoned <-chan struct{}
	texts     []string
	vectors   [][]float32
	err       error
	done      chan struct{}
}

// NewQueue returns a queue that makes at most width calls at once. If a joint
// call fails with an error for which isolate is true, each job is tried alone,
// so that one bad text fails only its own request.
func NewQueue(width int, embed Func, isolate func(error) bool) *Queue {
	return &Queue{embed: embed, isolate: isolate, idle: width}
}

// Embed returns the vectors of texts. If ctx ends first it returns the
// context's error, and texts that are still waiting are never embedded.
// The queue may read texts after Embed has returned.
func (q *Queue) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	j := &job{abandoned: ctx.Done(), texts: texts, done: make(chan struct{})}
	q.mu.Lock()
	q.waiting = append(q.waiting, j)
	if q.idle > 0 {
		q.idle--
		q.workers.Go(q.work)
	}
	q.mu.Unlock()

	select {
	case <-j.done:
		return j.vectors, j.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Wait returns when no call is running. Nothing may be added meanwhile.
func (q *Queue) Wait() { q.workers.Wait() }

func (q *Queue) work() {
	for jobs := q.take(); len(jobs) > 0; jobs = q.take() {
		q.run(jobs)
	}
}

// take returns the oldest jobs that are still wanted. If there is none, the worker counts as idle.
func (q *Queue) take() []*job {
	q.mu.Lock()
	defer q.mu.Unlock()
	var jobs []*job
	texts, bytes := 0, 0
	for len(q.waiting) > 0 {
		if j := q.waiting[0]; j.wanted() {
			texts += len(j.texts)
			bytes += j.bytes()
			if len(jobs) > 0 && (texts > maxTexts || bytes > maxBytes) {
				break
			}
			jobs = append(jobs, j)
		}
		q.waiting[0] = nil
		q.waiting = q.waiting[1:]
	}
	if len(jobs) == 0 {
		q.idle++
	}
	return jobs
}

func (q *Queue) run(jobs []*job) {
	var texts []string
	for _, j := range jobs {
		texts = append(texts, j.texts...)
	}
	vectors, err := q.embed(texts)
	if err != nil && len(jobs) > 1 && q.isolate(err) {
		for i := range jobs {
			q.run(jobs[i : i+1])
		}
		return
	}
	for _, j := range jobs {
		j.err = err
		if err == nil {
			j.vectors, vectors = vectors[:len(j.texts)], vectors[len(j.texts):]
		}
		close(j.done)
	}
}

func (j *job) wanted() bool {
	select {
	case <-j.abandoned:
		return false
	default:
		return true
	}
}

func (j *job) bytes() int {
	size := 0
	for _, text := range j.texts {
		size += len(text)
	}
	return size
}
