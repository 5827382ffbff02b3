// Package parallel runs goroutines whose panics reach the goroutine that waits
// for them. A bug that one table's bytes set off then fails that table's audit,
// and not the process with all its other audits.
package parallel

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Panic is a panic that was carried over from another goroutine.
type Panic struct {
	Value any
	// Stack is that of the goroutine that panicked.
	Stack []byte
}

func (p *Panic) Error() string { return fmt.Sprint(p.Value) }

// Catch runs work, and returns its panic or nil.
func Catch(work func()) (caught *Panic) {
	defer func() {
		value := recover()
		if caught, _ = value.(*Panic); caught == nil && value != nil {
			caught = &Panic{Value: value, Stack: debug.Stack()}
		}
	}()
	work()
	return nil
}

// Group is an errgroup.Group whose Wait panics if one of its goroutines did.
type Group struct {
	group    *errgroup.Group
	panicked atomic.Pointer[Panic]
}

// NewGroup returns a group that runs up to limit goroutines at once, and a
// context that ends when one of them fails.
func NewGroup(ctx context.Context, limit int) (*Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	return &Group{group: group}, ctx
}

// Go starts work, once the limit allows.
func (g *Group) Go(work func() error) {
	g.group.Go(func() (err error) {
		if caught := Catch(func() { err = work() }); caught != nil {
			g.panicked.CompareAndSwap(nil, caught)
			return caught
		}
		return err
	})
}

// Wait waits for all the work, and returns its first error.
func (g *Group) Wait() error {
	err := g.group.Wait()
	if caught := g.panicked.Load(); caught != nil {
		panic(caught)
	}
	return err
}
