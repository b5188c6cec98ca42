// Package life gives driver objects a lifetime. Closing one is safe at any moment and from
// any goroutine: it waits for calls in progress and for GPU work that uses the object, then
// closes its children, newest first, and then releases it, once.
package life

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// A Node is the lifetime of one object.
type Node struct {
	name    string
	release func() error
	// drain is set if the object is a queue of GPU work, such as a stream.
	drain  func(context.Context) error
	parent *Node
	// element is the node's place among its parent's children.
	element *list.Element
	// gone is closed after the release.
	gone chan struct{}

	// mu guards the fields below. It is the innermost lock: no other is taken while it is held.
	mu sync.Mutex
	// closing says that Close has been called, and releasing that one such call has begun the release.
	closing, releasing bool
	pins               int
	// postponed says that Close has left the release to the last Unpin.
	postponed bool
	children  list.List
	// queues lists where work that uses the object was queued.
	queues []*Node
	calls  sync.WaitGroup
}

// New starts a lifetime. The caller must have entered parent, which may be nil, as may release.
func New(parent *Node, name string, release func() error) *Node {
	return NewQueue(parent, name, nil, release)
}

// NewQueue is New for a queue of GPU work. drain waits for what has been queued so far, and
// release must do so too.
func NewQueue(parent *Node, name string, drain func(context.Context) error, release func() error) *Node {
	n := &Node{name: name, release: release, drain: drain, parent: parent, gone: make(chan struct{})}
	if parent != nil {
		parent.mu.Lock()
		defer parent.mu.Unlock()
		n.element = parent.children.PushBack(n)
	}
	return n
}

// Enter keeps the object alive until Leave. It fails once Close has been called.
func (n *Node) Enter() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closing {
		return fmt.Errorf("%s is %w", n.name, errs.ErrClosed)
	}
	n.calls.Add(1)
	return nil
}

// Leave undoes Enter.
func (n *Node) Leave() { n.calls.Done() }

// Closed reports whether Close has been called.
func (n *Node) Closed() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.closing
}

// IfOpen returns an object's handle, or the null handle after Close.
func IfOpen[T any](n *Node, handle T) T {
	if n.Closed() {
		var null T
		return null
	}
	return handle
}

// UseOn notes that work which uses the object is being put on a queue.
func (n *Node) UseOn(queue *Node) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !slices.Contains(n.queues, queue) {
		n.queues = append(slices.DeleteFunc(n.queues, (*Node).released), queue)
	}
}

func (n *Node) released() bool {
	select {
	case <-n.gone:
		return true
	default:
		return false
	}
}

// Idle waits for the work on every queue given to UseOn.
func (n *Node) Idle(ctx context.Context) error {
	n.mu.Lock()
	queues := slices.Clone(n.queues)
	n.mu.Unlock()
	for _, queue := range queues {
		if err := queue.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) wait(ctx context.Context) error {
	if n.Enter() == nil {
		defer n.Leave()
		return n.drain(ctx)
	}
	return n.AwaitRelease(ctx)
}

// AwaitRelease blocks until the object has been closed and released.
func (n *Node) AwaitRelease(ctx context.Context) error {
	select {
	case <-n.gone:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Pin keeps an object, which the caller has entered, for work that is recorded and not yet on its
// queue. Close cannot wait for that, as it may be the same goroutine that submits it.
func (n *Node) Pin() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pins++
}

// Unpin undoes Pin, once the work is on its queue or never will be.
func (n *Node) Unpin() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pins--
	if n.pins == 0 && n.postponed {
		// The release waits for the work, which the caller of Unpin must not. Nobody is left to take its error.
		go func() { _ = n.Close() }()
	}
}

// Pinned reports whether some Pin has not been undone.
func (n *Node) Pinned() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.pins > 0
}

// Close ends the lifetime. Later calls wait for the first and return nil. If the object is pinned,
// it is released only after the last Unpin, or with its parent.
func (n *Node) Close() error { return n.close(false) }

func (n *Node) close(withParent bool) error {
	n.mu.Lock()
	n.closing = true
	n.mu.Unlock()
	n.calls.Wait()
	n.mu.Lock()
	begunElsewhere := n.releasing
	postpone := !begunElsewhere && n.pins > 0 && !withParent
	n.postponed = postpone
	n.releasing = !postpone
	n.mu.Unlock()
	if postpone {
		return nil
	}
	if begunElsewhere {
		<-n.gone
		return nil
	}
	defer close(n.gone)
	_ = n.Idle(context.Background()) // A queue that has failed runs nothing more.
	var err error
	for child := n.newestChild(); child != nil; child = n.newestChild() {
		err = errors.Join(err, child.close(true))
	}
	if n.release != nil {
		err = errors.Join(err, n.release())
	}
	if n.parent != nil {
		n.parent.mu.Lock()
		n.parent.children.Remove(n.element)
		n.parent.mu.Unlock()
	}
	return err
}

func (n *Node) newestChild() *Node {
	n.mu.Lock()
	defer n.mu.Unlock()
	if newest := n.children.Back(); newest != nil {
		return newest.Value.(*Node)
	}
	return nil
}
