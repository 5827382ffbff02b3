package simulation

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/dispatch"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/storage"
)

// client is one invocation's way to the services.
type client struct {
	*world
	run *invocation
}

// ask is world.call for an effect that has an answer.
func ask[T any](ctx context.Context, c client, to service, what string, effect func() (T, error)) (T, error) {
	var answer, none T
	err := c.call(ctx, c.run, to, what, func() (err error) {
		answer, err = effect()
		return err
	})
	if err != nil {
		return none, err
	}
	return answer, nil
}

func (w *world) pipeline(run *invocation) *sentinel.Pipeline {
	c := client{w, run}
	return &sentinel.Pipeline{
		Store:     health.NewStore(healthTable{c}),
		Publisher: topic{c},
		Outlets:   []alert.Outlet{{Name: alert.Pager, Publisher: pager{c}}, {Name: alert.Slack, Publisher: chat{c}}},
		Starter: &dispatch.Dispatcher{
			Records:      dispatch.Records{Items: healthTable{c}, Announce: dispatch.Announcer{Publisher: topic{c}}.Outcome},
			Executions:   workflows{c},
			StateMachine: "machine",
			Now:          time.Now,
		},
		Open: func(_ context.Context, s config.Settings) (storage.Store, error) {
			return bucket{c, w.tableAt(s.Location.String())}, nil
		},
		Enqueue: func(ctx context.Context, job sentinel.Job) error {
			return w.call(ctx, run, sqs, "send", func() error {
				w.counts["full audits queued"]++
				w.queue = append(w.queue, job)
				return nil
			})
		},
	}
}

type bucket struct {
	client
	table *table
}

func read[T any](ctx context.Context, b bucket, what string, effect func() (T, error)) (T, error) {
	return ask(ctx, b.client, s3, what, func() (answer T, err error) {
		if b.table.denied {
			return answer, storage.ErrAccessDenied
		}
		return effect()
	})
}

func (b bucket) List(ctx context.Context, prefix string, visit func(storage.Object) error) error {
	objects, err := read(ctx, b, "list "+prefix, func() ([]storage.Object, error) { return b.table.Objects(prefix), nil })
	for i := 0; i < len(objects) && err == nil; i++ {
		err = visit(objects[i])
	}
	return err
}

func (b bucket) ListDir(ctx context.Context, dir string) (storage.Listing, error) {
	return read(ctx, b, "list folder "+dir, func() (storage.Listing, error) { return b.table.ListDir(ctx, dir) })
}

func (b bucket) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	return read(ctx, b, "get "+key, func() (io.ReadCloser, error) { return b.table.Open(ctx, key, offset, length) })
}

type healthTable struct{ client }

func (h healthTable) Get(ctx context.Context, key string) (kv.Item, error) {
	return ask(ctx, h.client, dynamoDB, "get "+key, func() (kv.Item, error) { return h.health.Get(ctx, key) })
}

func (h healthTable) Commit(ctx context.Context, now time.Time, items ...kv.Item) error {
	return h.call(ctx, h.run, dynamoDB, "write "+items[0].Key, func() error {
		err := h.health.Commit(ctx, now, items...)
		if err == nil {
			h.committed(items)
		}
		return err
	})
}

func (h healthTable) Query(ctx context.Context, q kv.Query) ([]kv.Item, error) {
	return ask(ctx, h.client, dynamoDB, "query", func() ([]kv.Item, error) { return h.health.Query(ctx, q) })
}

type topic struct{ client }

func (t topic) Publish(ctx context.Context, m alert.Message) error {
	return t.call(ctx, t.run, sns, m.Subject, func() error {
		t.published(m)
		return nil
	})
}

// execution is a run of a workflow without a guard, as a user's own may be.
type execution struct {
	name  string
	plan  repair.Plan
	state dispatch.ExecutionState
}

type workflows struct{ client }

func (f workflows) find(name string) *execution {
	for _, e := range f.executions {
		if e.name == name {
			return e
		}
	}
	return nil
}

func (f workflows) Start(ctx context.Context, _, name string, input []byte) error {
	return f.call(ctx, f.run, stepFunctions, "start "+name, func() error {
		if f.find(name) != nil {
			return nil
		}
		e := &execution{name: name, state: dispatch.ExecutionRunning}
		err := json.Unmarshal(input, &e.plan)
		f.started(e)
		return err
	})
}

func (f workflows) State(ctx context.Context, _, name string) (dispatch.ExecutionState, error) {
	return ask(ctx, f.client, stepFunctions, "describe "+name, func() (dispatch.ExecutionState, error) {
		if e := f.find(name); e != nil {
			return e.state, nil
		}
		return dispatch.ExecutionMissing, nil
	})
}
